// SPDX-License-Identifier: GPL-2.0

//! Names what has been stuck for `stall_timeout`, once, with its stack. It only reports.
//!
//! Every CPU checks from a timer interrupt, so a task that spins is caught by the CPU that it spins on.

use super::source::{Arming, NotArmed, Period, Plan, Source};
use super::stall_report::Stall;
use crate::record::event::Event;
use crate::record::schema::{self, Role};
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::store::{open_spans::Place, phase::Phase, spans};
use crate::sys::task::{self, Task};
use crate::sys::ticker::{OnTick, Tickers};
use crate::sys::{here, params::Setting, print::alarm, stack};
use kernel::{prelude::*, sync::Arc, time::Delta};

const PERIOD_NS: u64 = 250_000_000;
/// How long the CPU that a task runs on has to report it. After that, its interrupts must be off.
const GRACE_NS: u64 = 8 * PERIOD_NS;

pub(super) struct Stalls {
    _tickers: Tickers<Handler>,
}

impl Source for Stalls {
    fn plan() -> Plan {
        Plan::during("stalls", &[Period::Boot, Period::Settling, Period::Shutdown, Period::Reboot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        if !stack::OF_SLEEPERS {
            arming.skipped.add("stack_trace_save_tsk");
        }
        Ok(Self { _tickers: Tickers::start(&Arc::new(Handler(arming.recorder.clone()), GFP_KERNEL)?)? })
    }
}

struct Handler(Arc<Recorder>);

impl OnTick for Handler {
    const PERIOD: Delta = Delta::from_micros(PERIOD_NS as i64 / 1000);

    fn tick(&self) {
        self.0.heartbeat();
        self.0.mirror_stragglers();
        let timeout = u64::from(Setting::StallTimeout.get()) * 1_000_000_000;
        if timeout == 0 || !tracing_kernel() {
            return;
        }
        let now = here::now();
        // One for each tick: a crowd of stuck processes must not keep this interrupt printing.
        let mut reported = false;
        self.0.for_each_open_by(now.saturating_sub(timeout), |place, span| {
            let age = span.age(now);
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

impl Handler {
    fn can_stall(&self, span: &Event<'_>) -> bool {
        match span.kind.schema().role {
            Role::Span(schema::Stalls::Always) => true,
            Role::Span(schema::Stalls::InShutdown) => self.0.phase() == Phase::Shutdown,
            _ => false,
        }
    }

    /// Whether a later span of the same thread accounts for most of this one, and will be named in its place.
    fn has_culprit_inside(&self, outer: &Event<'_>, now: u64, timeout: u64) -> bool {
        let mut found = false;
        self.0.for_each_open_of(outer.origin.tid, |_, inner| {
            found |= inner.origin.time > outer.origin.time && inner.age(now) >= timeout / 2 && self.can_stall(inner);
        });
        found
    }

    #[inline(never)]
    fn report(&self, place: Place, span: &Event<'_>, task: Task<'_>, overdue: bool) -> bool {
        let recorder = &self.0;
        let mut frames = [0; 32];
        let stack = stack::of(task, &mut frames);
        if (stack.is_none() && !overdue) || !recorder.mark_reported(place) {
            return false;
        }
        recorder.for_each_open_of(span.origin.tid, |place, outer| {
            if outer.origin.time < span.origin.time {
                recorder.mark_reported(place);
            }
        });

        let phase = spans::phase_of(span, recorder.phases.shutdown_start());
        let now = here::origin();
        Stall { span, age_ns: span.age(now.time), task, stack: stack.unwrap_or_default() }.report(recorder, phase, now);
        match stack {
            None => alarm(format_args!("  no stack: the task's CPU takes no interrupts")),
            Some([]) => alarm(format_args!("  no stack: the task is running in user space")),
            Some(_) => {}
        }
        true
    }
}
