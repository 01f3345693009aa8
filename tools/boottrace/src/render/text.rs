//! Times, counts and names, as reports show them.

use crate::timeline::threads::Who;
use crate::trace::{Nanos, milliseconds};

/// `1.234 s`, `12 ms` or `0.3 ms`.
pub fn duration(time: Nanos) -> String {
    match milliseconds(time) {
        ms if ms >= 999.5 => format!("{:.3} s", ms / 1000.0),
        ms if ms >= 9.95 => format!("{ms:.0} ms"),
        ms => format!("{ms:.1} ms"),
    }
}

/// `1 boot`, `2 boots`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `512 B`, `12 KiB` or `3.4 MiB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{} KiB", bytes >> 10),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// What a negative result from the kernel means.
pub fn errno(result: i64) -> String {
    format!("error {result}, {}", strerror(result.unsigned_abs().min(4096) as i32))
}

pub fn strerror(errno: i32) -> String {
    let message = std::io::Error::from_raw_os_error(errno).to_string();
    message.split(" (os error").next().unwrap_or_default().to_owned()
}

pub fn signal_name(signal: u64) -> String {
    let name = i32::try_from(signal).ok().and_then(signal_hook::low_level::signal_name);
    name.map_or_else(|| format!("signal {signal}"), str::to_owned)
}

pub fn who(Who { program, unit }: &Who) -> String {
    titled(program, unit.as_deref(), None)
}

/// `name [unit]: detail`, without the parts that are missing or would repeat.
pub fn titled(name: &str, unit: Option<&str>, detail: Option<&str>) -> String {
    // A device goes by its path, of which the name of its unit is only an escaped form.
    let unit = unit.filter(|&unit| !name.contains(unit) && !unit.ends_with(".device")).map(|unit| format!(" [{unit}]"));
    let detail = detail.filter(|detail| !detail.is_empty()).map(|detail| format!(": {detail}"));
    format!("{name}{}{}", unit.unwrap_or_default(), detail.unwrap_or_default())
}

/// `a`, `a and b`, `a, b and 3 more`.
pub fn listed(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [first, second] => format!("{first} and {second}"),
        [first, second, third] => format!("{first}, {second} and {third}"),
        [first, second, more @ ..] => format!("{first}, {second} and {} more", more.len()),
    }
}
