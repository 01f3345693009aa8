//! Which boot a trace is of.

use crate::trace::{BeforeKernel, Covers, Info, KernelLines, Nanos, Source, Trace, Unrecovered};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[derive(Clone, Default)]
pub struct Identity {
    pub boot_id: Option<String>,
    pub date: Option<SystemTime>,
    pub kernel: Option<String>,
    pub command_line: Option<String>,
    /// What it was imported from, if not from the module's own events.
    pub source: Option<Source>,
    /// Whether it includes what the boot left in reserved memory or in pstore.
    pub recovered: bool,
    pub before_kernel: Option<BeforeKernel>,
    /// The time after which there is only what pstore kept of the console.
    pub console_from: Option<Nanos>,
    pub covers: Option<Covers>,
    pub clock_step: Nanos,
    pub is_in_cycles: bool,
    pub kernel_lines: Option<KernelLines>,
    pub unrecovered: Option<Unrecovered>,
    pub is_saved_before_unmounts: bool,
}

impl Identity {
    pub fn of(trace: &Trace) -> Self {
        // RFC 3339 has years up to 9999.
        let date = Some(trace.info_number(Info::Date)).filter(|date| (1..250_000_000_000).contains(date));
        Self {
            boot_id: trace.info(Info::BootId),
            date: date.map(|date| UNIX_EPOCH + Duration::from_secs(date)),
            kernel: trace.info(Info::Kernel),
            command_line: trace.info(Info::CommandLine),
            source: trace.source,
            recovered: trace.info(Info::Recovered).is_some(),
            before_kernel: BeforeKernel::of(trace),
            console_from: trace.info(Info::ConsoleFrom).map(|_| trace.info_number(Info::ConsoleFrom)),
            covers: trace.info(Info::Covers).and_then(|label| Covers::named(&label)),
            clock_step: trace.info_number(Info::ClockStep),
            is_in_cycles: trace.info(Info::InCycles).is_some(),
            kernel_lines: trace.info(Info::KernelLines).and_then(|label| KernelLines::named(&label)),
            unrecovered: trace.info(Info::Unrecovered).and_then(|label| Unrecovered::named(&label)),
            is_saved_before_unmounts: trace.info(Info::BeforeUnmounts).is_some(),
        }
    }
}
