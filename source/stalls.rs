// SPDX-License-Identifier: GPL-2.0

//! Names what has been stuck for `stall_timeout`, once, with its stack. It only reports.
//!
//! Every CPU checks from a timer interrupt, so a task that spins is caught by the CPU that it spins on.

use crate::event::{Event, Origin, Stored};
use crate::kind::Kind;
use crate::open_spans::Place;
use crate::recorder::{tracing_kernel, Recorder};
use crate::room::{Phase, Room};
use crate::spans::{self, Seconds, Subject};
use crate::sys::task::{self, Here, Task};
use crate::sys::tick::{OnTick, Tickers};
use crate::sys::{params::Setting, print::console, stack, symbol};
use crate::text::{until_nul, Escaped};
use kernel::{prelude::*, sync::Arc};

const PERIOD_NS: u64 = 250_000_000;
/// How long the CPU that a task runs on has to report it. After that, its interrupts must be off.
const GRACE_NS: u64 = 8 * PERIOD_NS;
const FRAMES_MAX: usize = 16;

pub(super) struct Stalls(Arc<Recorder>);

pub(super) fn arm(recorder: &Arc<Recorder>) -> Result<Tickers<Stalls>> {
    Tickers::start(&Arc::new(Stalls(recorder.clone()), GFP_KERNEL)?, PERIOD_NS)
}

impl OnTick for Stalls {
    fn tick(&self) {
        self.0.heartbeat();
        let timeout = u64::from(Setting::StallTimeout.get()) * 1_000_000_000;
        if timeout == 0 || !tracing_kernel() {
            return;
        }
        let now = Here::now().origin.time;
        // One for each tick: a crowd of stuck processes must not keep this interrupt printing.
        let mut reported = false;
        self.0.for_each_open(|place, span| {
            let age = now.saturating_sub(span.origin.time);
            if !reported
                && age >= timeout
                && !place.reported()
                && self.can_stall(span)
                && !self.has_culprit_inside(span, now, timeout)
            {
                let overdue = age - timeout >= GRACE_NS;
                reported =
                    task::with_thread(span.origin.tid, |task| self.report(place, span, task, overdue)) == Some(true);
            }
        });
    }
}

impl Stalls {
    fn can_stall(&self, span: &Stored<'_>) -> bool {
        match span.kind {
            Kind::Probe | Kind::Firmware | Kind::Initcall => true,
            Kind::Device | Kind::Unmount | Kind::Remount | Kind::Sync | Kind::Barrier | Kind::Stop => {
                self.0.phase() == Phase::Shutdown
            }
            _ => false,
        }
    }

    /// Whether a later span of the same thread accounts for most of this one, and will be named in its place.
    fn has_culprit_inside(&self, outer: &Stored<'_>, now: u64, timeout: u64) -> bool {
        let mut found = false;
        self.0.for_each_open(|_, inner| {
            let Origin { tid, time, .. } = inner.origin;
            found |= tid == outer.origin.tid
                && time > outer.origin.time
                && now.saturating_sub(time) >= timeout / 2
                && self.can_stall(inner);
        });
        found
    }

    #[inline(never)]
    fn report(&self, place: Place, span: &Stored<'_>, task: Task<'_>, overdue: bool) -> bool {
        let recorder = &self.0;
        let mut frames = [0; 32];
        let stack = stack::of(task, &mut frames);
        if (stack.is_none() && !overdue) || !recorder.spans.mark_reported(place) {
            return false;
        }
        recorder.for_each_open(|place, outer| {
            if outer.origin.tid == span.origin.tid && outer.origin.time < span.origin.time {
                recorder.spans.mark_reported(place);
            }
        });

        let (stalls, frames) = match spans::phase_of(span, recorder.shutdown_start.get()) {
            Phase::Shutdown => (Room::ShutdownStalls, Room::ShutdownFrames),
            _ => (Room::BootStalls, Room::BootFrames),
        };
        let origin = Origin { tid: span.origin.tid, ..Here::now().origin };
        let age = origin.time.saturating_sub(span.origin.time);
        // Everything is recorded before anything is printed, in case the console is what hangs.
        let numbers = &[age, span.kind as u64];
        recorder.record(stalls, &Event { origin, kind: Kind::Stall, numbers, name: span.name, text: span.text });
        let names = || stack.unwrap_or_default().iter().take(FRAMES_MAX).map(|&address| symbol::name_of(address));
        for (depth, name) in (0..).zip(names()) {
            recorder.record(frames, &Event { origin, kind: Kind::Frame, numbers: &[depth], name: b"", text: &name });
        }

        let comm = task.comm();
        console(format_args!(
            "stall: {} has taken {}, in task {}[{}]",
            Subject(span),
            Seconds(age),
            Escaped(until_nul(&comm)),
            origin.tid
        ));
        names().for_each(|name| console(format_args!("  at {}", Escaped(&name))));
        match stack {
            None => console(format_args!("  no stack: the task's CPU takes no interrupts")),
            Some([]) => console(format_args!("  no stack: the task is running in user space")),
            Some(_) => {}
        }
        true
    }
}
