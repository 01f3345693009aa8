// SPDX-License-Identifier: GPL-2.0

//! What ended a wait, queued a work item or armed a timer.

use super::field::words;

words! {
    Cause {
        Unknown = "unknown",
        Task = "task",
        Timer = "timer",
        Io = "io",
        Irq = "irq",
        Network = "network",
        Rcu = "rcu",
        /// Any other interrupt or soft interrupt.
        Interrupt = "interrupt",
        /// It was runnable all along, and waited only for a CPU.
        Cpu = "cpu",
    }
}
