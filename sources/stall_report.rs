// SPDX-License-Identifier: GPL-2.0

//! Records a stall with its stack, and prints it on the console.

use super::{privacy, symbols};
use crate::record::event::{Event, LONE_NAME_MAX};
use crate::record::text::{prefix, Escaped, Seconds};
use crate::record::{awaited::Awaited, kind};
use crate::store::phase::Phase;
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::sys::task::{self, Task};
use crate::sys::{here, origin::Origin, params::Setting, print::alarm, stack, string::until_nul};

const FRAMES_MAX: usize = 16;
/// How far a chain of threads that wait for each other is followed.
const HOLDERS_MAX: usize = 2;

pub(super) struct Stall<'a> {
    pub(super) span: &'a Event<'a>,
    pub(super) age_ns: u64,
    pub(super) task: Task<'a>,
    pub(super) stack: &'a [usize],
}

impl Stall<'_> {
    /// `now` is the time of the report.
    #[inline(never)]
    pub(super) fn report(&self, recorder: &Recorder, phase: Phase, now: Origin) {
        let Self { span, age_ns, task, stack } = *self;
        let origin = Origin { tid: task.tid(), ..now };
        // Everything is recorded before anything is printed, in case the console is what hangs.
        let stall = kind::Stall { name: span.parts.name, text: span.parts.text, age_ns, of: span.kind };
        recorder.record_during(phase, Event::new(origin, stall));
        record_frames(recorder, phase, origin, stack);
        for_each_holder(recorder, task, origin.time, &|holder, tid, stack| {
            let origin = Origin { tid, ..now };
            recorder.record_during(phase, Event::new(origin, holder));
            record_frames(recorder, phase, origin, stack);
        });

        let comm = privacy::thread(task.comm(), task.is_kernel_thread());
        recorder.sign(alarm);
        alarm(format_args!(
            "stall: {span} has taken {}, in task {}[{}]",
            Seconds(age_ns),
            Escaped(until_nul(&comm)),
            origin.tid
        ));
        print_frames(stack);
        for_each_holder(recorder, task, origin.time, &|holder, tid, stack| {
            let what = if holder.on == Awaited::Work { "a work item that runs in" } else { "a lock that is held by" };
            alarm(format_args!("  it waits for {what} {}[{tid}]", Escaped(holder.comm)));
            print_frames(stack);
        });
    }
}

#[inline(never)]
fn record_frames(recorder: &Recorder, phase: Phase, origin: Origin, stack: &[usize]) {
    for (depth, &address) in (0..).zip(stack.iter().take(FRAMES_MAX)) {
        recorder.record_during(phase, Event::new(origin, kind::Frame { function: &symbols::name_of(address), depth }));
    }
}

#[inline(never)]
fn print_frames(stack: &[usize]) {
    for &address in stack.iter().take(FRAMES_MAX) {
        alarm(format_args!("  at {}", Escaped(&symbols::name_of(address))));
    }
}

/// Visits the thread that `task` is blocked on, and so on from that, each with its id and its stack.
#[inline(never)]
fn for_each_holder(recorder: &Recorder, task: Task<'_>, now: u64, visit: &dyn Fn(kind::Holder<'_>, u32, &[usize])) {
    let mut next = task.asleep().map(|_| task.tid());
    for _ in 0..HOLDERS_MAX {
        next = next.and_then(|waiter| {
            let (on, tid) = recorder.holders.of(waiter, now)?;
            task::with_thread(tid, |holder| {
                let (comm, mut frames) = (privacy::thread(holder.comm(), holder.is_kernel_thread()), [0; 32]);
                let stack = if tid == task.tid() { None } else { stack::of(holder, &mut frames) };
                visit(kind::Holder { comm: until_nul(&comm), waiter, on }, tid, stack.unwrap_or_default());
                holder.asleep().map(|_| tid)
            })?
        });
    }
}

/// Reports a job of init's, which waits for the thread `tid`. If there is no such thread, it is init's own.
pub(crate) fn of_job(recorder: &Recorder, unit: &[u8], age_ns: u64, tid: u32) {
    if Setting::StallTimeout.get() == 0 || !tracing_kernel() {
        return;
    }
    let phase = if recorder.phase() == Phase::Shutdown { Phase::Shutdown } else { Phase::Boot };
    let now = here::origin();
    let span = &Event::span(now, kind::Unit { unit: prefix(unit, LONE_NAME_MAX) });
    let reported = task::with_thread(tid, |task| {
        let mut frames = [0; 32];
        (!task.has_exited()).then(|| {
            let stack = stack::of(task, &mut frames).unwrap_or_default();
            Stall { span, age_ns, task, stack }.report(recorder, phase, now);
        })
    });
    if reported.flatten().is_none() {
        task::with_thread(1, |task| Stall { span, age_ns, task, stack: &[] }.report(recorder, phase, now));
    }
}
