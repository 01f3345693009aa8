//! Times and untrusted text, as reports show them.

use std::borrow::Cow;
use std::fmt::Write;

/// A time on `CLOCK_MONOTONIC`, or a length of time, in nanoseconds.
pub type Nanos = u64;

pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1000 * MILLISECOND;

pub fn milliseconds(time: Nanos) -> f64 {
    time as f64 / MILLISECOND as f64
}

pub fn as_milliseconds<S: serde::Serializer>(time: &Nanos, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(milliseconds(*time))
}

/// `1.234 s`, `12 ms` or `0.3 ms`.
pub fn duration(time: Nanos) -> String {
    match milliseconds(time) {
        ms if ms >= 999.5 => format!("{:.3} s", ms / 1000.0),
        ms if ms >= 9.95 => format!("{ms:.0} ms"),
        ms => format!("{ms:.1} ms"),
    }
}

/// `text` with `\xNN` for each byte of a character that could drive a terminal, as the module writes it.
pub fn harmless(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// `text` as the value of a field in a trace.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", escape(text, |c| c == '"' || c == '\\'))
}

fn escape(text: &str, also: impl Fn(char) -> bool) -> Cow<'_, str> {
    let special = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
            || also(c)
    };
    if !text.contains(special) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if special(c) {
            c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(escaped, "\\x{byte:02x}"));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// `text` within XML or HTML, in an element or an attribute.
pub fn markup(text: &str) -> String {
    harmless(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `1 boot`, `2 boots`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What a negative result from the kernel means.
pub fn errno(result: i64) -> String {
    let message = std::io::Error::from_raw_os_error(result.unsigned_abs().min(4096) as i32).to_string();
    format!("error {result}, {}", message.split(" (os error").next().unwrap_or_default())
}

pub fn signal_name(signal: u64) -> String {
    let name = i32::try_from(signal).ok().and_then(signal_hook::low_level::signal_name);
    name.map_or_else(|| format!("signal {signal}"), str::to_owned)
}
