//! Tells boottrace's own work from that of the machine which it watches.

use super::model::Timeline;
use super::span::Span;
use super::threads::ThreadId;
use crate::trace::text::base_name;
use crate::trace::{EventKind, Info, Kind, Trace};

const NAME: &str = "boottrace";
/// How the names of its units begin.
const UNITS: [&str; 5] =
    ["boottrace-emergency.", "boottrace-load.", "boottrace-run.", "boottrace-save", "boottrace-shutdown."];
const TIMED: [&str; 2] = ["boottrace-slow-", "boottrace-stalls."];
/// Any other program that loads the module, or reads its trace, has work of its own too.
const LOADERS: [&str; 3] = ["modprobe", "insmod", "kmod"];
const READERS: [&str; 3] = ["cat", "cp", "dd"];

impl Timeline {
    pub fn is_own_unit(unit: &str) -> bool {
        UNITS.iter().chain(&TIMED).any(|start| unit.starts_with(start))
    }

    pub fn is_final_save(unit: &str) -> bool {
        ["boottrace-save-final.service", "boottrace-save-services.service"].contains(&unit)
    }

    /// Whether a thread is of one of the units that a timer starts, which nothing waits for.
    pub fn is_own_timer(&self, thread: ThreadId) -> bool {
        self.threads.unit(thread).is_some_and(|unit| TIMED.iter().any(|start| unit.starts_with(start)))
    }

    pub(super) fn mark_own_programs(&mut self, trace: &Trace) {
        let process = |tid, time| self.threads.find(tid, time).map(|thread| self.threads[thread].leader);
        let loader = trace.of_kind(EventKind::Load).next().and_then(|load| process(load.tid, load.time));
        let reader = process(trace.info_number(Info::Reader) as u32, self.now);
        for (id, thread) in self.threads.all.iter_mut().enumerate() {
            let in_own_unit = thread.unit.as_deref().is_some_and(Self::is_own_unit);
            for program in &mut thread.programs {
                let name = base_name(&program.name);
                program.is_own = in_own_unit
                    || name == NAME
                    || (loader == Some(id) && LOADERS.contains(&name))
                    || (reader == Some(id) && READERS.contains(&name));
            }
        }
    }

    /// Whether `span` is boottrace's own work.
    pub fn is_own(&self, span: &Span) -> bool {
        let is_own_thread = |thread: ThreadId| self.threads.is_own(thread, span.start);
        span.unit.as_deref().is_some_and(Self::is_own_unit)
            || span.thread.is_some_and(is_own_thread)
            || (span.kind == Kind::Module && &*span.name == NAME)
            || (span.kind == Kind::Initcall && span.owner.as_deref() == Some(NAME))
    }
}
