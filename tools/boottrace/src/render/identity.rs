//! Which boot a view is of.

use super::before_kernel;
use crate::timeline::Identity;
use crate::trace::Source;
use serde::Serialize;

pub fn source(source: Source) -> &'static str {
    match source {
        Source::BoottraceLog => "a boottrace log",
        Source::KernelLog => "a kernel log",
        Source::Console => "a console capture",
        Source::Journal => "a journal",
        Source::Analyze => "the output of systemd-analyze",
        Source::Bootstage => "U-Boot's report of its stages",
        Source::Tslog => "FreeBSD's TSLOG",
        Source::System => "a machine without the module",
    }
}

pub fn date(identity: &Identity) -> Option<String> {
    Some(humantime::format_rfc3339_seconds(identity.date?).to_string().replace('T', " ").replace('Z', " UTC"))
}

pub fn kernel(identity: &Identity) -> Option<String> {
    identity.kernel.as_ref().map(|kernel| format!("Linux {kernel}"))
}

#[derive(Serialize)]
pub struct Json<'a> {
    boot_id: Option<&'a str>,
    date: Option<String>,
    kernel: Option<&'a str>,
    command_line: Option<&'a str>,
    source: Option<&'static str>,
    recovered: bool,
    before_kernel: Option<before_kernel::Json>,
}

pub fn json(identity: &Identity) -> Json<'_> {
    Json {
        boot_id: identity.boot_id.as_deref(),
        date: date(identity),
        kernel: identity.kernel.as_deref(),
        command_line: identity.command_line.as_deref(),
        source: identity.source.map(source),
        recovered: identity.recovered,
        before_kernel: identity.before_kernel.map(before_kernel::json),
    }
}
