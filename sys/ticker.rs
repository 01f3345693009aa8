// SPDX-License-Identifier: GPL-2.0

//! A timer interrupt on every CPU. It still comes when a task spins, or the workqueues are stuck.

use super::cpu::{self, CpuWatcher, OnHotplug};
use super::lock::TryLock;
use kernel::sync::{Arc, ArcBorrow};
use kernel::time::hrtimer::{ArcHrTimerHandle, HrTimer, HrTimerCallback, HrTimerCallbackContext};
use kernel::time::hrtimer::{HrTimerPointer, HrTimerRestart, RelativePinnedHardMode};
use kernel::time::{Delta, Monotonic};
use kernel::{impl_has_hr_timer, prelude::*};

pub(crate) trait OnTick: Send + Sync + 'static {
    const PERIOD: Delta;

    /// Runs in a hard interrupt.
    fn tick(&self);
}

#[pin_data]
struct Timer<T: OnTick> {
    #[pin]
    timer: HrTimer<Self>,
    handler: Arc<T>,
}

impl_has_hr_timer! {
    impl{T: OnTick} HasHrTimer<Self> for Timer<T> {
        mode: RelativePinnedHardMode<Monotonic>,
        field: self.timer
    }
}

impl<T: OnTick> HrTimerCallback for Timer<T> {
    type Pointer<'a> = Arc<Self>;

    fn run(this: ArcBorrow<'_, Self>, mut context: HrTimerCallbackContext<'_, Self>) -> HrTimerRestart {
        this.handler.tick();
        context.forward_now(T::PERIOD);
        HrTimerRestart::Restart
    }
}

struct PerCpu<T: OnTick> {
    timer: Arc<Timer<T>>,
    /// Dropping it cancels the timer. Only its own CPU takes the lock, and whoever has it does the same job.
    running: TryLock<Option<ArcHrTimerHandle<Timer<T>>>>,
}

struct Timers<T: OnTick>(KVec<PerCpu<T>>);

impl<T: OnTick> OnHotplug for Timers<T> {
    // A CPU that a task spins on, which is what these timers are for, may never run its hotplug thread.
    const AT_BOTH_ENDS: bool = false;

    fn cpu_changed(&self, cpu: u32, online: bool) {
        if let Some(PerCpu { timer, running }) = self.0.get(cpu as usize) {
            running.try_with(|running| {
                // First, since one that was started as its CPU left has been moved to another.
                *running = None;
                *running = online.then(|| timer.clone().start(T::PERIOD));
            });
        }
    }
}

/// The timers follow the CPUs as they come and go, and stop when this is dropped.
pub(crate) struct Tickers<T: OnTick> {
    _watcher: CpuWatcher<Timers<T>>,
}

impl<T: OnTick> Tickers<T> {
    pub(crate) fn start(handler: &Arc<T>) -> Result<Self> {
        let mut timers = KVec::new();
        for _ in cpu::all() {
            let timer = pin_init!(Timer { timer <- HrTimer::new(), handler: handler.clone() });
            timers
                .push(PerCpu { timer: Arc::pin_init(timer, GFP_KERNEL)?, running: TryLock::default() }, GFP_KERNEL)?;
        }
        let watcher = CpuWatcher::new(Arc::new(Timers(timers), GFP_KERNEL)?)?;
        let timers = watcher.handler();
        cpu::on_each(|| timers.cpu_changed(cpu::current(), true));
        Ok(Self { _watcher: watcher })
    }
}
