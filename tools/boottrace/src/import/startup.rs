//! Gives a trace the phases of systemd's own account.

use super::job_messages::Startup;
use crate::trace::record::Path;
use crate::trace::{BeforeKernel, EventKind, Info, Nanos, Phase, Record, Split, TimedBy, Trace};

pub const INITRAMFS_INIT: &str = "/init";
pub const REAL_INIT: &str = "/sbin/init";

pub fn add_exec(trace: &mut Trace, time: Nanos, path: &str) {
    trace.push(time, Phase::Boot, (0, 1), Record::InitExec(Path { path: path.into() }));
}

/// Where the trace has the kernel's own line about init, that stands. systemd knows only of an initramfs that it ran in.
pub fn add_phases(trace: &mut Trace, kernel: Nanos, initrd: Nanos) {
    let first = trace.of_kind(EventKind::InitExec).next().map(|exec| exec.record());
    let is_from_initramfs = first.map(|exec| matches!(exec, Record::InitExec(exec) if exec.path == INITRAMFS_INIT));
    if is_from_initramfs.is_none() && initrd > 0 {
        add_exec(trace, kernel, INITRAMFS_INIT);
    }
    if is_from_initramfs != Some(false) || initrd > 0 {
        add_exec(trace, kernel + initrd, REAL_INIT);
    }
}

pub fn add(trace: &mut Trace, startup: Startup) {
    add_phases(trace, startup.kernel, startup.initrd);
    trace.set_info(Info::BootEnd, startup.end());
    let split = match (startup.firmware, startup.loader) {
        (Some(firmware), Some(loader)) => Split::Both { firmware, loader },
        (Some(sum), None) => Split::OnlySum(sum),
        (None, Some(loader)) => Split::OnlyLoader(loader),
        (None, None) => return,
    };
    BeforeKernel { split, timed_by: TimedBy::Log }.add_to(trace);
}
