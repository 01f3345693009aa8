// SPDX-License-Identifier: GPL-2.0

//! The function tracer's buffers, and what happens at each traced call.

use super::per_cpu::PerCpu;
use super::stop_functions::StopFunctions;
use crate::sys::ftrace::{Call, OnTracedCall};
use crate::sys::{here, per_cpu::Cpu, word::Word};
use crate::table::{rarely, Record, SlotWriter};
use core::sync::atomic::{compiler_fence, Ordering::SeqCst};
use kernel::{prelude::*, sync::Arc};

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
    pub(crate) stops: StopFunctions,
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
    fn wants(&self, call: &Call, context: u64) -> bool {
        if self.processes.get() == 0 {
            return true;
        }
        rarely();
        let (pid, [only, observer]) = (call.task().pid(), self.processes());
        (only == 0 || only == pid) && (observer == 0 || observer != pid || context != 0)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.state.get() > ON
    }
}

/// A record: time, address, caller, process and thread, the task's name in two words, six arguments.
pub(crate) const RECORD_WORDS: usize = 12;

/// A call and its time.
struct Entry<'a>(&'a Call, u64);

impl Record for Entry<'_> {
    #[inline(always)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        let Self(call, time) = *self;
        slot.put_all(&[time, call.address(), call.caller(), call.task().ids()]);
        let comm = u128::from_le_bytes(call.task().comm());
        slot.put_all(&[comm as u64, (comm >> 64) as u64]);
        slot.put_all(&call.arguments());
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
    fn called(&self, call: &Call, cpu: Cpu, context: u64) {
        let switch = &*self.switch;
        if switch.state.get() != ON || !switch.wants(call, context) {
            return;
        }
        // Some clocks can be traced themselves.
        let ring = self.buffers.of(cpu);
        let interrupted = ring.busy.get();
        if interrupted == context {
            return;
        }
        ring.busy.set(context);
        compiler_fence(SeqCst);
        let time = here::now();

        // The state is looked at again after the clock, so that no record is later than a STOP.
        let is_stop = switch.stops.contain(call.address());
        if if is_stop { switch.state.swap_if(ON, call.address()).is_ok() } else { switch.state.get() == ON } {
            ring.table.push_wrapping(RECORD_WORDS as u16, &Entry(call, time));
        }
        compiler_fence(SeqCst);
        ring.busy.set(interrupted);
    }
}
