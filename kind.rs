// SPDX-License-Identifier: GPL-2.0

//! The kinds of event, and what the parts of each one's record mean.

/// How one number of a record is shown.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Unsigned(&'static str),
    Signed(&'static str),
}
use Number::{Signed, Unsigned};

/// The labels of a kind and of its record's parts. A part with an empty label is not shown.
pub(crate) struct Schema {
    pub(crate) label: &'static str,
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
    pub(crate) numbers: &'static [Number],
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $label:literal($name:literal, $text:literal, $numbers:expr);)*) => {
        #[derive(Clone, Copy, PartialEq, Debug)]
        pub(crate) enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            pub(crate) fn from_number(number: u64) -> Option<Self> {
                [$(Self::$kind,)*].get(number as usize).copied()
            }

            pub(crate) const fn schema(self) -> &'static Schema {
                match self {
                    $(Self::$kind => &Schema { label: $label, name: $name, text: $text, numbers: $numbers },)*
                }
            }
        }
    };
}

const PID: Number = Unsigned("pid");
const CHILD_CPU: Number = Unsigned("child_cpu_ns");
const CHILD_IN: Number = Unsigned("child_in");
const CHILD_OUT: Number = Unsigned("child_out");

/// The numbers that every row of the log starts with.
const ROW: &[Number] = &[PID, CHILD_CPU, CHILD_IN, CHILD_OUT];

kinds! {
    Marker = "marker"("process", "text", ROW);
    /// A chosen function was called.
    Call = "call"("process", "function", ROW);
    Return = "return"("process", "function", &[PID, CHILD_CPU, CHILD_IN, CHILD_OUT, Unsigned("ns"), Signed("value")]);
    /// This module started to record.
    Load = "load"("process", "", ROW);
    InitExec = "init_exec"("process", "path", ROW);
    ModuleLoaded = "module_loaded"("process", "module", ROW);
    ModuleUnloaded = "module_unloaded"("process", "module", ROW);
    ModuleFailed = "module_failed"("process", "module", ROW);
    /// A step of the kernel's own part of a shutdown.
    Stage = "stage"("process", "text", ROW);
}
