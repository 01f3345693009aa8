// SPDX-License-Identifier: GPL-2.0

//! A timer interrupt on every CPU. It still comes when a task spins, or the workqueues are stuck.

use super::registration::{Callback, Registration};
use kernel::{prelude::*, sync::Arc};

extern "C" {
    fn bt_ticker_add(cpu: c_int, period: u64, context: *const c_void, tick: Callback) -> *mut c_void;
    fn bt_ticker_remove(ticker: *mut c_void);
}

pub(crate) trait OnTick: Send + Sync {
    /// Runs in a hard interrupt.
    fn tick(&self);
}

pub(crate) struct Tickers<T> {
    _each_cpu: KVec<Registration<T>>,
}

impl<T: OnTick> Tickers<T> {
    /// Starts one on each CPU that is online.
    pub(crate) fn start(handler: &Arc<T>, period_ns: u64) -> Result<Self> {
        extern "C" fn tick<T: OnTick>(handler: &T) {
            handler.tick();
        }
        let mut each_cpu = KVec::new();
        for cpu in 0..kernel::cpu::nr_cpu_ids() as c_int {
            // SAFETY: Removal cancels the timer and waits for its callback.
            let started = unsafe {
                let add = |handler: *const T| bt_ticker_add(cpu, period_ns, handler.cast(), tick::<T> as Callback);
                Registration::new(handler.clone(), add, bt_ticker_remove)
            };
            match started {
                Err(offline) if offline == ENXIO => {}
                started => each_cpu.push(started?, GFP_KERNEL)?,
            }
        }
        Ok(Self { _each_cpu: each_cpu })
    }
}
