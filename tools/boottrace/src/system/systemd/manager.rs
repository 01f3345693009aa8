//! What the running systemd knows of its units and jobs.

use super::bus::{Bus, MANAGER, path_of};
use crate::trace::record::{Activation, Order, UnitFailed, UnitsLoaded};
use crate::trace::{Nanos, Record};
use dbus::Path;

pub type Facts = Vec<(Nanos, Record<'static>)>;

/// A job that has not ended.
pub struct Job {
    pub unit: String,
    pub action: String,
    /// Otherwise it waits for its turn.
    pub is_running: bool,
}

pub struct Unit {
    pub name: String,
    has_failed: bool,
}

pub struct Manager(Bus);

impl Manager {
    pub fn open() -> Option<Self> {
        Bus::open().map(Self)
    }

    pub fn jobs(&self) -> Option<Vec<Job>> {
        let jobs: Vec<(u32, String, String, String, Path<'static>, Path<'static>)> = self.0.call("ListJobs")?;
        let jobs = jobs.into_iter();
        Some(jobs.map(|(_, unit, action, state, ..)| Job { unit, action, is_running: state == "running" }).collect())
    }

    /// Those that are loaded, and exist.
    pub fn units(&self) -> Option<Vec<Unit>> {
        type Row = (String, String, String, String, String, String, Path<'static>, u32, String, Path<'static>);
        let rows: Vec<Row> = self.0.call("ListUnits")?;
        let existing = rows.into_iter().filter(|row| row.2 == "loaded" || row.3 != "inactive");
        Some(existing.map(|(name, _, _, state, ..)| Unit { name, has_failed: state == "failed" }).collect())
    }

    fn get<T: Default + for<'a> dbus::arg::Get<'a>>(&self, units: &[&str], property: &str) -> Option<Vec<T>> {
        self.0.get(units.iter().map(|unit| path_of(unit)), "Unit", property)
    }

    /// When `event` last happened to each, or 0.
    pub fn times(&self, units: &[&str], event: &str) -> Option<Vec<Nanos>> {
        let micros: Vec<u64> = self.get(units, &format!("{event}TimestampMonotonic"))?;
        Some(micros.into_iter().map(|micros| micros.saturating_mul(1000)).collect())
    }

    /// When the initramfs's systemd, or the real one, was ready to run its first jobs. 0 if it never was.
    pub fn loaded(&self, initrd: bool) -> Option<Nanos> {
        self.own_time(if initrd { "InitRDUnitsLoadFinish" } else { "UnitsLoadFinish" })
    }

    /// When `event` happened to systemd itself, or 0.
    pub fn own_time(&self, event: &str) -> Option<Nanos> {
        let micros: u64 =
            self.0.get([MANAGER.to_owned()].into_iter(), "Manager", &format!("{event}TimestampMonotonic"))?.pop()?;
        Some(micros.saturating_mul(1000))
    }

    pub fn beginnings(&self) -> Option<Facts> {
        let beginning = |initrd| Some((self.loaded(initrd)?, Record::UnitsLoaded(UnitsLoaded { initrd })));
        Some([beginning(true)?, beginning(false)?].into_iter().filter(|fact| fact.0 > 0).collect())
    }

    /// The latest start of each unit that has had one, and the time at which its conditions turned away any other.
    pub fn activations(&self, units: &[&str]) -> Option<Vec<(Nanos, Activation<'static>)>> {
        let activation =
            |unit: &str, ns, state: &'static str| Activation { unit: unit.to_owned().into(), ns, state: state.into() };
        let began = units.iter().copied().zip(self.times(units, "InactiveExit")?);
        let (started, idle): (Vec<_>, Vec<_>) = began.partition(|&(_, began)| began > 0);
        let names =
            |units: &[(&str, Nanos)], event| self.times(&units.iter().map(|unit| unit.0).collect::<Vec<_>>(), event);

        let (mut facts, mut never_active) = (Vec::new(), Vec::new());
        for (&(unit, began), active) in started.iter().zip(names(&started, "ActiveEnter")?) {
            match active.checked_sub(began) {
                Some(length) => facts.push((began, activation(unit, length, "active"))),
                None => never_active.push((unit, began)),
            }
        }
        for (&(unit, began), ended) in never_active.iter().zip(names(&never_active, "InactiveEnter")?) {
            let length = ended.checked_sub(began).filter(|&length| length > 0);
            facts.push((began, activation(unit, length.unwrap_or(0), length.map_or("activating", |_| "inactive"))));
        }
        let skipped = idle.iter().zip(names(&idle, "Condition")?).filter(|&(_, tested)| tested > 0);
        facts.extend(skipped.map(|(&(unit, _), tested)| (tested, activation(unit, 0, "skipped"))));
        Some(facts)
    }

    pub fn failures<'a>(&self, units: impl Iterator<Item = &'a Unit>) -> Option<Facts> {
        let failure = |unit: &Unit| {
            let (first, rest) = unit.name.rsplit('.').next()?.split_at_checked(1)?;
            let interface = first.to_uppercase() + rest;
            let result: String = self.0.get([path_of(&unit.name)].into_iter(), &interface, "Result")?.pop()?;
            let record = Record::UnitFailed(UnitFailed { unit: unit.name.clone().into(), result: result.into() });
            Some((self.times(&[&unit.name], "InactiveEnter")?.pop()?, record))
        };
        units.filter(|unit| unit.has_failed).map(failure).collect()
    }

    /// What each is ordered against, and pulls in. A unit that has to be loaded for this knows only its own side.
    pub fn orders(&self, units: &[&str]) -> Option<Vec<Order<'static>>> {
        let lists = |property| self.get::<Vec<String>>(units, property);
        let (after, before, wants) = (lists("After")?, lists("Before")?, lists("Wants")?);
        let (required, bound) = (lists("Requires")?, lists("BindsTo")?);
        let order = |index: usize| Order {
            unit: units[index].to_owned().into(),
            after: after[index].join(" ").into(),
            before: before[index].join(" ").into(),
            wants: wants[index].join(" ").into(),
            needs: [&required[index][..], &bound[index]].concat().join(" ").into(),
        };
        Some((0..units.len()).map(order).collect())
    }
}
