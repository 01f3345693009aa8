//! A span: anything with a name, a start and an end.

use super::threads::{Name, ThreadId};
use crate::text::Nanos;
use crate::trace::Phase;
use serde::{Deserialize, Serialize};

pub type SpanId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Kernel, initramfs, user space, the whole boot, or the shutdown
    Phase,
    /// A systemd unit, from its first process to its last
    Unit,
    Process,
    /// A kernel thread
    Kthread,
    /// Two markers, `X start` and `X done`
    Marker,
    /// A call to a function in `probes`
    Function,
    /// A module's own span, from boottrace_enter() to boottrace_exit()
    Span,
    Module,
    Initcall,
    /// A driver's probe of a device
    Probe,
    /// The time that a device waited for its deferred probe
    Deferred,
    Firmware,
    Mount,
    /// A wait for asynchronous work or probes to end
    Barrier,
    /// A fixed sleep in the kernel
    Sleep,
    /// A process, from its first signal to its exit
    Stop,
    Sync,
    Unmount,
    Remount,
    /// A device's shutdown
    Device,
    /// One of the kernel's steps of a shutdown
    Stage,
    /// Time on the critical path that the trace does not account for
    #[value(skip)]
    Unexplained,
}

impl Kind {
    pub fn label(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether it is an operation of one thread, within which others on that thread nest.
    pub fn is_operation(self) -> bool {
        !matches!(
            self,
            Self::Phase | Self::Unit | Self::Process | Self::Kthread | Self::Marker | Self::Deferred | Self::Stop
        )
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum End {
    Finished,
    /// It was still in progress when the trace ends.
    Unfinished,
    /// A process or unit whose job is to keep running, so that its length says nothing.
    Daemon,
}

#[derive(Clone)]
pub struct Span {
    pub kind: Kind,
    pub name: Name,
    pub phase: Phase,
    pub start: Nanos,
    pub end: Nanos,
    pub ending: End,
    pub thread: Option<ThreadId>,
    pub unit: Option<Name>,
    /// 0, or a negative errno.
    pub result: i64,
    pub detail: Option<Name>,
    pub parent: Option<SpanId>,
}

impl Span {
    pub fn new(kind: Kind, name: Name, phase: Phase, start: Nanos, end: Nanos) -> Self {
        let end = end.max(start);
        Self {
            kind,
            name,
            phase,
            start,
            end,
            ending: End::Finished,
            thread: None,
            unit: None,
            result: 0,
            detail: None,
            parent: None,
        }
    }

    pub fn length(&self) -> Nanos {
        self.end - self.start
    }
}

/// The kind and name of one of the module's spans, from the labels that its record has.
pub fn describe(label: &str, name: &str, text: &str) -> Option<(Kind, String)> {
    let both = |first: &str, second: &str| match (first, second) {
        (only, "") | ("", only) => only.to_owned(),
        _ => format!("{first} ({second})"),
    };
    Some(match label {
        "module" => (Kind::Module, text.to_owned()),
        "initcall" => (Kind::Initcall, both(text, name)),
        "probe" => (Kind::Probe, both(text, name)),
        "firmware" => (Kind::Firmware, both(text, name)),
        "mount" => (Kind::Mount, both(text, name)),
        "barrier" => (Kind::Barrier, text.to_owned()),
        "sleep" => (Kind::Sleep, text.to_owned()),
        "sync" if name.is_empty() => (Kind::Sync, "all file systems".to_owned()),
        "sync" => (Kind::Sync, both(text, name)),
        "unmount" => (Kind::Unmount, both(text, name)),
        "remount" => (Kind::Remount, both(text, name)),
        "device" => (Kind::Device, both(text, name)),
        "stop" => (Kind::Stop, name.to_owned()),
        "command" => (Kind::Process, name.to_owned()),
        _ => return None,
    })
}
