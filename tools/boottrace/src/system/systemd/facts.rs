//! Adds systemd's facts to a trace. A source that does not answer adds nothing, and the report says what is missing.

use super::journal::{self, Stretch};
use super::manager::{Facts, Manager};
use crate::system::files::{self, RUNTIME, read_trace};
use crate::system::redact_units;
use crate::trace::record::{JobPending, JobsListed};
use crate::trace::{EventKind, Info, Nanos, Phase, Record, SECOND, Trace};
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// systemd stops scopes just before it tells the module of a shutdown.
const LEAD: Nanos = SECOND;
/// A job that the boot did not wait for is followed for so long after it.
const AFTERMATH: Nanos = 15 * 60 * SECOND;

/// Holds the boot's facts once it is over, since systemd forgets a unit's times when it is restarted.
fn kept_boot() -> PathBuf {
    Path::new(RUNTIME).join("jobs")
}

/// The times of a trace that its facts are wanted for.
#[derive(Clone, Copy)]
struct Window {
    phase: Phase,
    start: Nanos,
    /// Where a job that begins is no longer the phase's.
    end: Nanos,
    is_over: bool,
    now: Nanos,
}

impl Window {
    fn of(trace: &Trace, phase: Phase) -> Option<Self> {
        let now = trace.events().next_back().map_or(0, |last| last.time).max(trace.info_number(Info::Now));
        let reached = |info| Some(trace.info_number(info)).filter(|&time| time > 0);
        let (boot_end, shutdown_start) = (reached(Info::BootEnd), reached(Info::ShutdownStart));
        if phase == Phase::Shutdown {
            let start = shutdown_start?.saturating_sub(LEAD).max(boot_end.unwrap_or(0));
            return Some(Self { phase, start, end: now, is_over: false, now });
        }
        let end = boot_end.or(shutdown_start);
        let now = shutdown_start.map_or(now, |start| start.saturating_sub(LEAD).max(boot_end.unwrap_or(0)));
        Some(Self { phase, start: 0, end: end.unwrap_or(now), is_over: end.is_some(), now })
    }

    /// The facts of its own time, and the ends of the jobs that began in it.
    fn journal(self, boot_id: &str) -> Facts {
        let last = self.now.min(self.end + AFTERMATH);
        let stretch = if self.phase == Phase::Boot { Stretch::Until(last) } else { Stretch::Since(self.start) };
        let (mut facts, mut open) = (journal::facts(boot_id, stretch), FxHashSet::default());
        facts.retain(|(time, record)| {
            let unit = record.unit().unwrap_or_default();
            let is_wanted = *time <= self.end || (*time <= last && open.contains(unit));
            match record {
                Record::JobStart(_) if is_wanted => _ = open.insert(unit.to_owned()),
                Record::JobEnd(_) => _ = open.remove(unit),
                _ => {}
            }
            is_wanted
        });
        facts
    }

    /// `known` are the units whose order the trace has.
    fn add_orders(self, manager: &Manager, facts: &mut Facts, known: &BTreeSet<String>) {
        // A device waits for no other unit.
        let units = facts.iter().filter_map(|fact| fact.1.unit());
        let units: BTreeSet<_> = units.filter(|unit| !unit.ends_with(".device")).collect();
        let units: Vec<_> = units.into_iter().filter(|unit| !known.contains(&*redact_units::unit(unit))).collect();
        let orders = manager.orders(&units).unwrap_or_default();
        let given = orders.into_iter().filter(|order| !(order.after.is_empty() && order.before.is_empty()));
        facts.extend(given.map(|order| (self.start, Record::Order(order))));
    }

    /// The only way from facts to a trace. Until here they have the names that systemd answers to.
    fn redacted(self, facts: Facts) -> Trace {
        let mut trace = Trace::default();
        facts.into_iter().for_each(|(time, record)| trace.push(time, self.phase, (0, 1), redact_units::fact(record)));
        trace.sort();
        trace
    }

    /// Adds what the running systemd knows to the journal's `facts`.
    fn ask(self, manager: &Manager, facts: &mut Facts) -> Option<()> {
        let is_within = |time: &Nanos| (self.start..=self.end).contains(time);
        if !self.is_over {
            let jobs = manager.jobs()?;
            facts.push((self.now, Record::JobsListed(JobsListed { count: jobs.len() as u64 })));
            facts.extend(jobs.into_iter().map(|job| {
                let pending = JobPending { unit: job.unit.into(), action: job.action.into(), running: job.is_running };
                (self.now, Record::JobPending(pending))
            }));
        }
        let beginnings: Facts = manager.beginnings()?.into_iter().filter(|fact| is_within(&fact.0)).collect();
        // In a shutdown, only a soft reboot starts units.
        if beginnings.is_empty() && self.phase == Phase::Shutdown {
            return Some(());
        }
        facts.extend(beginnings);

        let units = manager.units()?;
        let names: Vec<_> = units.iter().map(|unit| &*unit.name).filter(|name| !name.ends_with(".device")).collect();
        let activations = manager.activations(&names)?.into_iter().filter(|fact| is_within(&fact.0));
        facts.extend(activations.map(|(time, activation)| (time, Record::Activation(activation))));
        let logged = facts.iter().filter(|fact| matches!(fact.1, Record::UnitFailed(_)));
        let logged: FxHashSet<_> = logged.filter_map(|fact| fact.1.unit()).collect();
        let failures = manager.failures(units.iter().filter(|unit| !logged.contains(&*unit.name)))?;
        facts.extend(failures.into_iter().filter(|fact| is_within(&fact.0)));
        Some(())
    }

    /// Adds the devices that other units waited for. A server has thousands more.
    fn add_devices(self, manager: &Manager, facts: &mut Facts) -> Option<()> {
        let mut devices = BTreeSet::new();
        for (_, record) in facts.iter() {
            if let Record::Order(order) = record {
                devices.extend(order.after.split(' ').filter(|unit| unit.ends_with(".device")));
            }
        }
        let activations = manager.activations(&Vec::from_iter(devices))?;
        let within = activations.into_iter().filter(|fact| (self.start..=self.end).contains(&fact.0));
        facts.extend(within.map(|(time, activation)| (time, Record::Activation(activation))));
        Some(())
    }

    /// The facts of the running boot, and whether systemd gave all of them.
    fn gather(self, manager: &Manager, boot_id: &str, known: &BTreeSet<String>) -> (Trace, bool) {
        let mut facts = self.journal(boot_id);
        let whole = self.ask(manager, &mut facts).and_then(|()| {
            self.add_orders(manager, &mut facts, known);
            self.add_devices(manager, &mut facts)
        });
        (self.redacted(facts), whole.is_some())
    }
}

fn ordered_units(trace: &Trace) -> BTreeSet<String> {
    trace.of_kind(EventKind::Order).filter_map(|event| event.record().unit().map(str::to_owned)).collect()
}

/// Adds the facts of the boot, and of a shutdown or a soft reboot since.
pub fn add_to_running_boot(trace: &mut Trace, boot_id: &str) {
    let manager = LazyCell::new(Manager::open);
    if let Ok(kept) = read_trace(&kept_boot(), None) {
        trace.add_events_of(kept);
    } else if let Some((manager, window)) = manager.as_ref().zip(Window::of(trace, Phase::Boot)) {
        let (facts, is_whole) = window.gather(manager, boot_id, &BTreeSet::new());
        if is_whole && window.is_over {
            // Without it, the next reader only has to ask again.
            let _ = files::make_private(RUNTIME).map(|()| files::replace(&kept_boot(), |out| facts.write(out)));
        }
        trace.add_events_of(facts);
    }
    if let Some((window, manager)) =
        Window::of(trace, Phase::Shutdown).and_then(|window| Some((window, manager.as_ref()?)))
    {
        trace.add_events_of(window.gather(manager, boot_id, &ordered_units(trace)).0);
    }
}

/// Adds the facts of the shutdown in progress to a trace that lacks its boot. `earlier` is its last save.
pub fn add_to_shutdown(trace: &mut Trace, boot_id: &str, earlier: &Path) {
    let known = read_trace(&kept_boot(), None).map(|kept| ordered_units(&kept)).unwrap_or_default();
    let asked = Manager::open().zip(Window::of(trace, Phase::Shutdown));
    let (mut facts, is_whole) =
        asked.map(|(manager, window)| window.gather(&manager, boot_id, &known)).unwrap_or_default();
    // systemd may have gone by now.
    if let Some(earlier) = (!is_whole).then(|| read_trace(earlier, None).ok()).flatten() {
        let mut kept = Trace::default();
        earlier.of_kinds(EventKind::is_from_systemd).for_each(|event| kept.push_event(event));
        facts.add_events_of(kept);
    }
    trace.add_events_of(facts);
}

/// Adds what the journal kept of an earlier boot of this machine, once. An order that it lacks is taken from today's units.
pub fn add_to_past_boot(trace: &mut Trace, boot_id: &str) {
    let Some(manager) = trace.info(Info::JournalRead).is_none().then(Manager::open).flatten() else {
        return;
    };
    let windows = [Phase::Boot, Phase::Shutdown].map(|phase| Window::of(trace, phase));
    let has_boot = trace.of_kind(EventKind::UnitsLoaded).next().is_some();
    for window in windows.into_iter().flatten().filter(|window| !(window.is_over && has_boot)) {
        let mut facts = window.journal(boot_id);
        window.add_orders(&manager, &mut facts, &ordered_units(trace));
        trace.add_events_of(window.redacted(facts));
    }
    trace.set_info(Info::JournalRead, 1);
}

/// When systemd began in the initramfs, began in the real root, and was done. Each is 0 if it has not happened.
pub fn start_up() -> Option<[Nanos; 3]> {
    let manager = Manager::open()?;
    Some([manager.own_time("InitRD")?, manager.own_time("Userspace")?, manager.own_time("Finish")?])
}

/// Gives the jobs of an earlier boot the order that their units have now.
pub fn add_todays_orders(trace: &mut Trace) {
    let units: BTreeSet<_> = trace.events().filter_map(|event| event.record().unit().map(str::to_owned)).collect();
    let units: Vec<_> =
        units.iter().map(String::as_str).filter(|unit| !unit.ends_with(".device") && !unit.contains(' ')).collect();
    for order in Manager::open().and_then(|manager| manager.orders(&units)).unwrap_or_default() {
        trace.push(0, Phase::Boot, (0, 1), redact_units::fact(Record::Order(order)));
    }
    trace.sort();
}
