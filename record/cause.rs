// SPDX-License-Identifier: GPL-2.0

//! What ended a wait.

use super::field::{Value, Written};

macro_rules! causes {
    ($($(#[$doc:meta])* $cause:ident = $label:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Debug)]
        pub(crate) enum Cause {
            $($(#[$doc])* $cause,)*
        }

        impl Cause {
            pub(crate) const ALL: &[Self] = &[$(Self::$cause,)*];

            pub(crate) fn label(self) -> &'static str {
                match self {
                    $(Self::$cause => $label,)*
                }
            }
        }
    };
}

causes! {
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

impl Value for Cause {
    const BITS: u32 = 8;

    #[inline(always)]
    fn to_bits(self) -> u64 {
        self as u64
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self::ALL.get(bits as usize).copied().unwrap_or(Self::Unknown)
    }

    fn written(bits: u64) -> Written {
        Written::Word(Self::from_bits(bits).label())
    }
}

const _: () = assert!(Cause::ALL.len() <= 1 << Cause::BITS);
