// SPDX-License-Identifier: GPL-2.0

//! The kinds of event, and what the parts of each one's record mean.

/// How one number of a record is shown.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Unsigned(&'static str),
    Signed(&'static str),
    /// A span's length in nanoseconds, with [`UNFINISHED`] if it had not ended by then.
    Elapsed,
    /// The label of another kind.
    KindOf(&'static str),
    /// Several values in one word, lowest bits first.
    Packed(&'static [Field]),
}
use Number::{Elapsed, KindOf, Packed, Signed, Unsigned};

pub(crate) const UNFINISHED: u64 = 1 << 63;

pub(crate) struct Field {
    pub(crate) label: &'static str,
    pub(crate) bits: u32,
    /// What its values are called, if they are not plain numbers.
    pub(crate) names: &'static [&'static str],
}

const fn field(label: &'static str, bits: u32) -> Field {
    Field { label, bits, names: &[] }
}

/// The word that holds `values`. One that is too large for its field becomes the largest that fits.
#[inline(always)]
pub(crate) fn pack<const N: usize>(fields: &[Field; N], values: [u64; N]) -> u64 {
    let (mut word, mut shift) = (0, 0);
    for (field, value) in fields.iter().zip(&values) {
        word |= (*value).min((1 << field.bits) - 1) << shift;
        shift += field.bits;
    }
    word
}

/// What ended a wait.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    Unknown,
    Task,
    Timer,
    Io,
    Irq,
    Network,
    Rcu,
    /// Any other interrupt or soft interrupt.
    Interrupt,
    /// It was runnable all along, and waited only for a CPU.
    Cpu,
}
const CAUSES: &[&str] = &["unknown", "task", "timer", "io", "irq", "network", "rcu", "interrupt", "cpu"];

pub(crate) const SLEEP: [Field; 2] = [field("asleep_ns", 48), field("uninterruptible", 1)];
/// `by` is the waker's thread id, or the number of the interrupt.
pub(crate) const WAKE: [Field; 3] =
    [Field { label: "cause", bits: 4, names: CAUSES }, field("by", 22), field("queued_ns", 38)];
pub(crate) const SIGNAL: [Field; 3] = [field("signal", 8), field("sender", 24), field("ignored", 1)];
pub(crate) const LINEAGE: [Field; 3] = [field("pid", 24), field("parent", 24), field("kernel", 1)];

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

/// The numbers that every span starts with. A span's time is that of its start.
const SPAN: &[Number] = &[Elapsed, RESULT];
const RESULT: Number = Signed("result");
const FILE_SYSTEM_SPAN: &[Number] = &[Elapsed, RESULT, Unsigned("dev")];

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
    /// A source was removed early, because its room was full.
    GaveUp = "gave_up"("process", "source", ROW);
    /// A change of phase, in the thread that made it. In reserved memory it is also a sign of life.
    Phase = "phase"("", "name", &[Unsigned("boot_end"), Unsigned("shutdown_start"), Unsigned("boot_dropped"), Unsigned("shutdown_dropped")]);

    /// A thread that was alive when tracing began.
    Task = "task"("comm", "path", &[Packed(&LINEAGE), Unsigned("started")]);
    /// The event's thread is the new one.
    Fork = "fork"("comm", "", &[Packed(&LINEAGE)]);
    Exec = "exec"("", "path", &[]);
    Rename = "rename"("comm", "", &[]);
    Cgroup = "cgroup"("", "path", &[]);
    Exit = "exit"("", "", &[Unsigned("status"), Unsigned("cpu_ns"), Unsigned("read_bytes"), Unsigned("written_bytes")]);
    /// Its time is when the thread got a CPU again.
    Wait = "wait"("", "", &[Packed(&SLEEP), Packed(&WAKE)]);
    Irq = "irq"("", "handler", &[Unsigned("irq")]);
    /// The event's thread is the process that got the signal.
    Signal = "signal"("comm", "", &[Packed(&SIGNAL)]);

    Module = "module"("", "module", SPAN);
    Initcall = "initcall"("module", "function", SPAN);
    Probe = "probe"("driver", "device", SPAN);
    /// Why the probe in progress is being deferred.
    Deferral = "deferral"("", "reason", &[]);
    Firmware = "firmware"("device", "file", SPAN);
    Mount = "mount"("type", "path", SPAN);
    Barrier = "barrier"("", "function", SPAN);
    Sleep = "sleep"("", "caller", SPAN);
    Sync = "sync"("source", "", FILE_SYSTEM_SPAN);
    Unmount = "unmount"("source", "path", FILE_SYSTEM_SPAN);
    Remount = "remount"("source", "path", FILE_SYSTEM_SPAN);
    Device = "device"("driver", "device", SPAN);
    /// A process, from its first signal to its exit.
    Stop = "stop"("comm", "cgroup", &[Elapsed, RESULT, Packed(&SIGNAL), Unsigned("killed")]);
    /// A process that init started during the shutdown.
    Command = "command"("comm", "cgroup", SPAN);

    /// A span that had been open for `stall_timeout`. The name and text are the span's.
    Stall = "stall"("name", "text", &[Unsigned("age_ns"), KindOf("of")]);
    /// One frame of the latest stall's stack, innermost first.
    Frame = "frame"("", "function", &[Unsigned("depth")]);

    Enter = "enter"("", "name", &[]);
    Leave = "leave"("", "name", &[]);
    Await = "await"("", "topic", &[]);
    Unwait = "unwait"("", "topic", &[]);
    Hold = "hold"("", "topic", &[]);
    Release = "release"("", "topic", &[]);
}
