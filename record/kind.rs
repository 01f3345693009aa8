// SPDX-License-Identifier: GPL-2.0

//! Every kind of record: its fields, where it is stored, and its words.
//!
//! A trace shows the strings and then the numbers, under these names. Documentation/trace-format.rst lists them.

use super::awaited::Awaited;
use super::cause::Cause;
use super::declare::kinds;
use super::field::{lay_out, Field, Numbers, Value, Written};
use super::schema::Role::{Fact, Row, Span};
use super::schema::Stalls::{Always, InShutdown, Never};
use super::schema::{Describe, Group, Role, Schema};

kinds! {
    tid;

    /// What a user or another module wrote.
    Marker<'a> = "marker", Row, in Markers, (name: process, text: text) {} says("{text}");
    /// A chosen function was called.
    Call<'a> = "call", Row, in Calls, (name: process, text: function) {} says("{function} start");
    Return<'a> = "return", Row, in Calls, (name: process, text: function) { ns: u64, value: i64 } says("{function} done");
    /// This module started to record.
    Load<'a> = "load", Row, in Milestones, (name: process) {} says("boottrace loaded");
    InitExec<'a> = "init_exec", Row, in Milestones, (name: process, text: path) {} says("exec {path}");
    ModuleLoaded<'a> = "module_loaded", Row, in Milestones, (name: process, text: module) {}
        says("module {module} loaded");
    ModuleUnloaded<'a> = "module_unloaded", Row, in Milestones, (name: process, text: module) {}
        says("module {module} unloaded");
    ModuleFailed<'a> = "module_failed", Row, in Milestones, (name: process, text: module) {}
        says("module {module} failed to load");
    /// A step of the kernel's own part of a shutdown.
    Stage<'a> = "stage", Row, in Stages, (name: process, text: text) {} says("{text}");
    /// No init ended the boot in time.
    BootTimeout<'a> = "boot_timeout", Row, in Milestones, (name: process) { seconds: u32 }
        says("no runtrace after {seconds} s: boot hooks removed");

    /// A change of phase, in the thread that made it. In reserved memory it is also a sign of life.
    PhaseChange<'a> = "phase", Fact, in Stalls, (text: name)
        { boot_end: u64, shutdown_start: u64, boot_dropped: u64, shutdown_dropped: u64 };

    /// A thread that was alive when tracing began. Those with no program of their own are set apart.
    Task<'a> = "task", Fact, in Alive or Threads, (name: comm, text: path)
        { pid: u32 = 24, parent: u32 = 24, kernel: bool, started: u64 };
    /// The event's thread is the new one.
    Fork<'a> = "fork", Fact, in Tasks, (name: comm) { pid: u32 = 24, parent: u32 = 24, kernel: bool };
    /// A long path is set apart.
    Exec<'a> = "exec", Fact, in Tasks or Programs, (text: path) {};
    Rename<'a> = "rename", Fact, in Tasks, (name: comm) {};
    /// That of a process which was alive when tracing began is set apart.
    Cgroup<'a> = "cgroup", Fact, in Programs or Alive, (text: path) {};
    Exit = "exit", Fact, in Tasks, () { status: u64, cpu_ns: u64, read_bytes: u64, written_bytes: u64 };
    /// Its time is when the thread got a CPU again. `by` is the waker's thread id, or the interrupt's
    /// number. Those of init are set apart.
    Wait = "wait", Fact, in Waits or InitWaits, ()
        { asleep_ns: u64 = 48, uninterruptible: bool, cause: Cause, by: u32 = 24, queued_ns: u64 = 40 };
    /// Its time is when its worker began it. `cause` and `by` say who queued it, or armed the timer that did.
    Work = "work", Fact, in Waits, ()
        { ns: u64 = 40, function: u32 = 16, cause: Cause, by: u32 = 24, pending_ns: u64 = 40, delay_ns: u64 };
    /// A timer woke the event's thread. `cause` and `by` say who armed it.
    Timer = "timer", Fact, in Waits, () { function: u32 = 16, cause: Cause, by: u32 = 24, delay_ns: u64 };
    /// The `function` of work items and timers.
    Symbol<'a> = "symbol", Fact, in Symbols, (text: name) { id: u32 };
    /// What a wait is for. Its time is when that began. One that was looked at only as it ended is set apart.
    Asleep<'a> = "asleep", Fact, in Sleepers or Causes, (name: site, text: object)
        { on: Awaited, uninterruptible: bool, holder: u32 = 24 };
    Irq<'a> = "irq", Fact, in Alive, (name: device, text: handler) { irq: u32 };
    /// The event's thread had the CPU, which had been busy for `ns` since its last sample. `cpu_ns` is the thread's
    /// total. A `function` stands for the last `function_ns` that the CPU spent in the kernel.
    Sample<'a> = "sample", Fact, in Load, (name: doing, text: function) { ns: u64, function_ns: u64, cpu_ns: u64 };
    /// A thread that is busy with files had this one open.
    Open<'a> = "open", Fact, in Causes, (text: path) {};
    Disk<'a> = "disk", Fact, in Symbols, (name: name, text: file_system) { id: u32 };
    /// The event's thread asked a disk for something.
    Transfer = "io", Fact, in Load, () { disk: u32 = 16, write: bool, bytes: u32 };
    /// A disk finished a request that had begun `ns` before.
    TransferDone = "io_done", Fact, in Load, () { disk: u32 = 16, ns: u64 = 48 };
    /// A process that polls, or its child, looked for a file. A later `made` of that file has the same `key`.
    Lookup<'a> = "lookup", Fact, in Causes, (text: path) { found: bool, key: u32 };
    Made = "made", Fact, in Causes, () { key: u32 };
    Link<'a> = "link", Fact, in Causes, (name: name) { up: bool, carrier: bool };
    /// The event's thread is the process that got the signal.
    Signal<'a> = "signal", Fact, in Tasks, (name: comm) { signal: u32 = 8, sender: u32 = 24, ignored: bool };

    Module<'a> = "module", Span(Never), in Kernel, (text: module) {} says("load of module {module}");
    Initcall<'a> = "initcall", Span(Always), in Kernel, (name: module, text: function) {}
        says("initcall {function} [{module}]");
    Probe<'a> = "probe", Span(Always), in Kernel, (name: driver, text: device) {}
        says("probe of device {device} (driver {driver})");
    /// Why the probe in progress is being deferred.
    Deferral<'a> = "deferral", Fact, in Kernel, (text: reason) {};
    Firmware<'a> = "firmware", Span(Always), in Kernel, (name: device, text: file) {}
        says("request for firmware {file} (device {device})");
    Mount<'a> = "mount", Span(Never), in Kernel, (name: file_system = "type", text: path) {}
        says("mount of {path} ({file_system})");
    Barrier<'a> = "barrier", Span(InShutdown), in Barriers, (text: function) {} says("{function}");
    Sleep<'a> = "sleep", Span(Never), in Sleeps, (text: caller) {} says("{caller}");
    /// With no source, it is sync(2) as a whole.
    Sync<'a> = "sync", Span(InShutdown), in FileSystems, (name: source) { dev: u32 }
        says("sync of {}", source.or("all file systems"));
    Unmount<'a> = "unmount", Span(InShutdown), in FileSystems, (name: source, text: path) { dev: u32 }
        says("unmount of {path} ({source})");
    Remount<'a> = "remount", Span(InShutdown), in FileSystems, (name: source, text: path) { dev: u32 }
        says("remount of {path} ({source})");
    Device<'a> = "device", Span(InShutdown), in Devices, (name: driver, text: device) {}
        says("shutdown of device {device} (driver {driver})");
    /// A process, from its first signal to its exit. `killed` is the time of its SIGKILL, or 0.
    Stop<'a> = "stop", Span(InShutdown), in Stops, (name: comm, text: cgroup)
        { signal: u32 = 8, sender: u32 = 24, ignored: bool, killed: u64 }
        says("signalled process {comm}[{tid}]{}", cgroup.unit().after(" in "));
    /// A process that init started during the shutdown.
    Command<'a> = "command", Span(Never), in Stops, (name: comm, text: cgroup) {}
        says("command {comm}[{tid}]{}", cgroup.unit().after(" in "));
    /// A job of init's. Only init knows of those, so this is never recorded, except as what a stall is of.
    Unit<'a> = "unit", Span(Never), in Stops, (name: unit) {} says("job for {unit}");

    /// A span that had been open for `stall_timeout`. The name and text are the span's.
    Stall<'a> = "stall", Fact, in Stalls, (name: name, text: text) { age_ns: u64, of: Kind };
    /// The event's thread is what the one before it in a stall, `waiter`, is waiting for. Its frames follow.
    Holder<'a> = "holder", Fact, in Stalls, (name: comm) { waiter: u32 = 24, on: Awaited };
    /// One frame of the latest stall's stack, innermost first.
    Frame<'a> = "frame", Fact, in Frames, (text: function) { depth: u32 };

    Enter<'a> = "enter", Fact, in Topics, (text: name) {};
    Leave<'a> = "leave", Fact, in Topics, (text: name) {};
    Await<'a> = "await", Fact, in Topics, (text: topic) {};
    Unwait<'a> = "unwait", Fact, in Topics, (text: topic) {};
    Hold<'a> = "hold", Fact, in Topics, (text: topic) {};
    Release<'a> = "release", Fact, in Topics, (text: topic) {};
}

const _: () = assert!(Kind::ALL.len() <= 1 << Kind::BITS);

/// The fields of any kind, as a record holds them.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub(crate) numbers: Numbers,
    pub(crate) name: &'a [u8],
    pub(crate) text: &'a [u8],
}

/// The structure of one kind's fields.
pub(crate) trait Fields<'a>: Copy {
    const KIND: Kind;

    fn to_parts(self) -> Parts<'a>;
    fn from_parts(parts: &Parts<'a>) -> Self;
}

impl Kind {
    pub(crate) fn from_number(number: u64) -> Option<Self> {
        Self::ALL.get(number as usize).copied()
    }
}

impl Value for Kind {
    const BITS: u32 = 8;

    fn to_bits(self) -> u64 {
        self as u64
    }

    fn from_bits(bits: u64) -> Self {
        Self::from_number(bits).unwrap_or(Self::Marker)
    }

    fn written(bits: u64) -> Written {
        Written::Word(Self::from_number(bits).map_or("unknown", |kind| kind.schema().label))
    }
}
