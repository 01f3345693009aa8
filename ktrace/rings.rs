// SPDX-License-Identifier: GPL-2.0

//! The function tracer's buffers, and what happens at each traced call.

use super::per_cpu::PerCpu;
use crate::sys::ftrace::{Call, OnTracedCall};
use crate::sys::{here, word::Word};
use crate::table::{Record, SlotWriter};
use core::sync::atomic::{compiler_fence, Ordering::SeqCst};
use kernel::{prelude::*, sync::Arc};

pub(crate) const STOPS_MAX: usize = 32;

/// The values of [`Switch::state`].
pub(crate) const HALTED: u64 = 0;
pub(crate) const ON: u64 = 1;

/// What the knobs change while the trace points are in place.
#[derive(Default)]
pub(crate) struct Switch {
    /// `HALTED`, `ON`, or the address of the STOP function that was called.
    pub(crate) state: Word,
    /// The one process to trace, or 0; and above 32 bits, the process that is doing the tracing, or 0.
    processes: Word,
    /// The STOP functions' addresses and sizes, and 0 after the last.
    pub(crate) stops: [[Word; 2]; STOPS_MAX],
}

impl Switch {
    /// The one process to trace, and the one to leave out.
    pub(crate) fn processes(&self) -> [u32; 2] {
        let both = self.processes.get();
        [both as u32, (both >> 32) as u32]
    }

    pub(crate) fn set_processes(&self, [only, observer]: [u32; 2]) {
        self.processes.set((u64::from(observer) << 32) | u64::from(only));
    }

    #[inline(always)]
    fn wants(&self, call: &Call) -> bool {
        if self.processes.get() == 0 {
            return true;
        }
        let (pid, [only, observer]) = (call.task().pid(), self.processes());
        (only == 0 || only == pid) && (observer == 0 || observer != pid || call.context() != 0)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.state.get() > ON
    }
}

/// A record: time, address, caller, process and thread, the task's name in two words, six arguments.
pub(crate) const RECORD_WORDS: usize = 12;

/// The arguments are borrowed, since a copy would not fit in registers.
struct Entry<'a>([u64; 6], &'a [u64; 6]);

impl Record for Entry<'_> {
    #[inline(always)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        if slot.bytes_left() >= 8 * RECORD_WORDS {
            slot.put_all(&self.0);
            slot.put_all(self.1);
        }
    }
}

pub(crate) struct Rings {
    pub(crate) switch: Arc<Switch>,
    pub(crate) buffers: PerCpu<RECORD_WORDS>,
}

impl Rings {
    pub(crate) fn new(switch: Arc<Switch>, size: u32) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { switch, buffers: PerCpu::new(size)? }, GFP_KERNEL)?)
    }
}

impl OnTracedCall for Rings {
    #[inline(always)]
    fn called(&self, call: &Call) {
        let switch = &*self.switch;
        if switch.state.get() != ON || !switch.wants(call) {
            return;
        }
        let Some(ring) = self.buffers.ring(call.cpu()) else {
            return;
        };
        // Some clocks can be traced themselves.
        let (interrupted, context) = (ring.busy.get(), u64::from(call.context()));
        if interrupted == context {
            return;
        }
        ring.busy.set(context);
        compiler_fence(SeqCst);
        let time = here::now();

        let stops = switch.stops.iter().map(|[start, size]| (start.get(), size)).take_while(|stop| stop.0 != 0);
        let is_stop = stops.into_iter().any(|(start, size)| call.address().wrapping_sub(start) < size.get());
        // The state is looked at again after the clock, so that no record is later than a STOP.
        if if is_stop { switch.state.swap_if(ON, call.address()).is_ok() } else { switch.state.get() == ON } {
            let comm = u128::from_le_bytes(call.task().comm());
            let task = (u64::from(call.task().pid()) << 32) | u64::from(call.task().tid());
            ring.table.push_wrapping(&Entry(
                [time, call.address(), call.caller(), task, comm as u64, (comm >> 64) as u64],
                call.arguments(),
            ));
        }
        compiler_fence(SeqCst);
        ring.busy.set(interrupted);
    }
}
