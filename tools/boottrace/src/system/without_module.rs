//! What the kernel's log, systemd and the journal know of a boot that the module did not trace.

use super::redact::public;
use super::{knobs, live, systemd};
use crate::import::{self, Importer, KernelLog};
use crate::trace::record::{Fault, Span};
use crate::trace::{Covers, Event, Info, KernelLines, Record, Source, Trace};
use rustix::time::{ClockId, clock_gettime};

/// `None` if neither the log nor systemd can be read.
pub fn running() -> Option<Trace> {
    let logged = knobs::read_kernel_log().ok().and_then(|log| KernelLog.boots(&log).ok()?.into_iter().next());
    let (has_log, mut trace) = (logged.is_some(), logged.map(made_public).unwrap_or_default());
    live::describe(&mut trace).ok()?;
    trace.source = Some(Source::System);
    let Some([initrd, userspace, finish]) = systemd::start_up() else {
        return has_log.then_some(trace);
    };
    let kernel = if initrd > 0 { initrd } else { userspace };
    import::add_phases(&mut trace, kernel, userspace.saturating_sub(kernel));
    let now = clock_gettime(ClockId::Monotonic);
    trace.set_info(Info::Now, now.tv_sec * 1_000_000_000 + now.tv_nsec);
    trace.set_info(Info::BootEnd, finish);
    trace.set_info(Info::Covers, Covers::Boot.label());
    if !has_log {
        trace.set_info(Info::KernelLines, KernelLines::Unread.label());
    }
    trace.sort();
    systemd::add_to_running_boot(&mut trace, &live::boot_id("/".as_ref()).ok()?);
    Some(trace)
}

/// The boot that `journalctl -b` knows by that id or offset. With `only_its_end` there may be only its shutdown.
pub fn past(boot: &str, only_its_end: bool) -> Option<Trace> {
    let (entries, id) = systemd::ends_of_journal(boot, only_its_end)?;
    let mut trace = made_public(KernelLog.boots(&entries).ok()?.pop()?);
    trace.set_info(Info::BootId, id);
    trace.source = Some(Source::System);
    if !only_its_end {
        systemd::add_todays_orders(&mut trace);
    }
    Some(trace)
}

/// A log may hold what a trace must not.
fn made_public(mut logged: Trace) -> Trace {
    let mut trace = Trace::default();
    for event @ Event { time, phase, cpu, tid, .. } in logged.events() {
        let record = match event.record() {
            Record::Span(span) => {
                Record::Span(Span { name: public(&span.name).into(), text: public(&span.text).into(), ..span })
            }
            Record::Fault(fault) => Record::Fault(Fault { text: public(&fault.text).into() }),
            fact if event.kind.is_from_systemd() => super::redact_units::fact(fact),
            other => other,
        };
        trace.push(time, phase, (cpu, tid), record);
    }
    logged.replace_events(trace);
    logged
}
