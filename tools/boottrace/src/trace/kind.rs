//! The kinds of span. One entry declares a kind, and all that the command does with it follows from that.

use super::phase::Phase;
use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($(#[$attribute:meta])* $kind:ident = $label:literal, $role:ident, $group:ident $(, $format:expr)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize, Deserialize, clap::ValueEnum)]
        pub enum Kind {
            $($(#[$attribute])* #[serde(rename = $label)] #[value(name = $label)] $kind,)*
        }

        const DECLARATIONS: &[Declaration] = &[$(Declaration {
            kind: Kind::$kind,
            label: $label,
            role: Role::$role,
            group: Group::$group,
            format: kinds!(@format $label $(, $format)?),
        },)*];
    };
    (@format $label:literal) => { None };
    (@format $label:literal, $format:expr) => { Some($format.labelled_by_default($label)) };
}

// VARIANT = "label", its `Role`, its `Group`, and the `Format` of its record if the module writes one.
// The comment on an entry is its help for `--kind`.
kinds! {
    /// Kernel, initramfs, user space, the whole boot, or the shutdown
    Phase = "phase", Extent, Phases;
    /// A systemd unit's start or stop
    Unit = "unit", Extent, Processes,
        record(Kept::Stops, "unit", "").stalling_in(Phase::Boot).printed(&["job for {name}"]);
    Process = "process", Extent, Processes,
        record(Kept::Stops, "comm", "cgroup").labelled("command").named(Naming::Name)
            .printed(&["command {name}[{tid}] in {text}", "command {name}[{tid}]"]);
    /// A kernel thread
    Kthread = "kthread", Extent, Kernel;
    /// Two markers, `X start` and `X done`
    Marker = "marker", Extent, Markers;
    /// A call to a function in `probes`
    Function = "function", Operation, Kernel;
    /// A module's own span, from boottrace_enter() to boottrace_exit()
    Span = "span", Operation, Kernel;
    Module = "module", Operation, Modules,
        record(Kept::Boot, "", "module").without_errno().printed(&["load of module {text}"]);
    Initcall = "initcall", Operation, Initcalls,
        record(Kept::Boot, "module", "function").printed(&["initcall {text} [{name}]"]);
    /// A driver's probe of a device
    Probe = "probe", Operation, Probes,
        record(Kept::Boot, "driver", "device").printed(&["probe of device {text} (driver {name})"]);
    /// The time that a device waited for its deferred probe
    Deferred = "deferred", Extent, Probes;
    Firmware = "firmware", Operation, Probes,
        record(Kept::Boot, "device", "file").printed(&["request for firmware {text} (device {name})"]);
    Mount = "mount", Operation, FileSystems,
        record(Kept::Boot, "type", "path").printed(&["mount of {text} ({name})"]);
    /// A wait for asynchronous work or probes to end
    Barrier = "barrier", Operation, Kernel,
        record(Kept::Boot, "", "function").stalling_in(Phase::Shutdown).printed(&["{text}"])
            .only(&["async_synchronize_full", "async_synchronize_cookie_domain", "wait_for_device_probe"]);
    /// A fixed sleep in the kernel
    Sleep = "sleep", Operation, Kernel,
        record(Kept::Boot, "", "caller").printed(&["{text}"]);
    /// A fix-up of a PCI device, which the kernel logs if it is slow
    Quirk = "quirk", Operation, Probes, record(Kept::Boot, "device", "function");
    /// A silence between two lines of a log
    Gap = "gap", Operation, Kernel, record(Kept::Boot, "before", "after").named(Naming::Between);
    /// A process, from its first signal to its exit
    Stop = "stop", Extent, Processes,
        record(Kept::Stops, "comm", "cgroup").with(&["signal", "sender", "ignored", "killed"]).named(Naming::Name)
            .printed(&["signalled process {name}[{tid}] in {text}", "signalled process {name}[{tid}]"]);
    Sync = "sync", Operation, FileSystems,
        record(Kept::FileSystems, "source", "").with(&["dev"]).named(Naming::BothOr("all file systems"))
            .printed(&["sync of all file systems", "sync of {name}"]);
    Unmount = "unmount", Operation, FileSystems,
        record(Kept::FileSystems, "source", "path").with(&["dev"]).printed(&["unmount of {text} ({name})"]);
    Remount = "remount", Operation, FileSystems,
        record(Kept::FileSystems, "source", "path").with(&["dev"]).printed(&["remount of {text} ({name})"]);
    /// A device's shutdown
    Device = "device", Operation, Devices,
        record(Kept::Devices, "driver", "device").printed(&["shutdown of device {text} (driver {name})"]);
    /// One of the kernel's steps of a shutdown
    Stage = "stage", Operation, Phases;
    /// One of the kernel's work items, which only the critical path shows
    #[value(skip)]
    Work = "work", Operation, Kernel;
    /// Time on the critical path that the trace does not account for
    #[value(skip)]
    Unexplained = "unexplained", Operation, Kernel;
}

struct Declaration {
    kind: Kind,
    label: &'static str,
    role: Role,
    group: Group,
    format: Option<Format>,
}

#[derive(PartialEq)]
enum Role {
    /// The work of one thread. Others on that thread nest in it, and the critical path names the innermost.
    Operation,
    /// A stretch of time in which work is done.
    Extent,
}

/// Where a chart shows a kind, from top to bottom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Group {
    Phases,
    Initcalls,
    Modules,
    Probes,
    FileSystems,
    Devices,
    Kernel,
    Markers,
    /// Each under its unit, if it has one.
    Processes,
}

/// Which of the module's tables holds a kind, and so whose losses bear on it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kept {
    Boot,
    Stops,
    Devices,
    FileSystems,
}

/// How a span's name follows from the name and the text of its record.
#[derive(Clone, Copy)]
pub enum Naming {
    /// `text (name)`, or whichever there is.
    Both,
    /// The same, or this if the record has no name.
    BothOr(&'static str),
    Name,
    /// `name … text`.
    Between,
}

/// How the module writes a kind of span.
#[derive(Clone, Copy)]
pub struct Format {
    pub label: &'static str,
    pub kept: Kept,
    /// The keys of its two strings. It lacks one whose key is empty.
    pub name: &'static str,
    pub text: &'static str,
    /// Its keys besides those, `ns`, `result` and `unfinished`.
    pub others: &'static [&'static str],
    pub naming: Naming,
    /// Whether a negative result is an errno.
    pub has_errno: bool,
    /// The ways in which the console names it, with `{name}`, `{text}` and `{tid}`. The first that fits is taken.
    pub wordings: &'static [&'static str],
    /// The texts that it can have, if its wording alone does not tell it from a later kind.
    pub only: Option<&'static [&'static str]>,
    /// The phase of a stall in it, which the console does not give.
    pub stalls_in: Phase,
}

const fn record(kept: Kept, name: &'static str, text: &'static str) -> Format {
    let stalls_in = if matches!(kept, Kept::Boot) { Phase::Boot } else { Phase::Shutdown };
    Format {
        label: "",
        kept,
        name,
        text,
        others: &[],
        naming: Naming::Both,
        has_errno: true,
        wordings: &[],
        only: None,
        stalls_in,
    }
}

impl Format {
    const fn labelled(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    const fn labelled_by_default(self, label: &'static str) -> Self {
        if self.label.is_empty() { self.labelled(label) } else { self }
    }

    const fn with(self, others: &'static [&'static str]) -> Self {
        Self { others, ..self }
    }

    const fn named(self, naming: Naming) -> Self {
        Self { naming, ..self }
    }

    const fn without_errno(self) -> Self {
        Self { has_errno: false, ..self }
    }

    const fn printed(self, wordings: &'static [&'static str]) -> Self {
        Self { wordings, ..self }
    }

    const fn only(self, texts: &'static [&'static str]) -> Self {
        Self { only: Some(texts), ..self }
    }

    const fn stalling_in(self, stalls_in: Phase) -> Self {
        Self { stalls_in, ..self }
    }
}

impl Kind {
    fn declaration(self) -> &'static Declaration {
        &DECLARATIONS[self as usize]
    }

    /// The kinds that the module writes as one record each.
    pub fn recorded() -> impl Iterator<Item = (Self, &'static Format)> {
        DECLARATIONS.iter().filter_map(|entry| Some((entry.kind, entry.format.as_ref()?)))
    }

    /// The kind whose records have `label`.
    pub fn of_record(label: &str) -> Option<Self> {
        Self::recorded().find(|(_, format)| format.label == label).map(|(kind, _)| kind)
    }

    pub fn label(self) -> &'static str {
        self.declaration().label
    }

    pub fn group(self) -> Group {
        self.declaration().group
    }

    pub fn is_operation(self) -> bool {
        self.declaration().role == Role::Operation
    }

    /// A kind that is never recorded has no strings and no wordings.
    pub fn format(self) -> &'static Format {
        const NONE: &Format = &record(Kept::Boot, "", "");
        self.declaration().format.as_ref().unwrap_or(NONE)
    }

    /// What a span of this kind is called, given its record's strings.
    pub fn span_name(self, name: &str, text: &str) -> String {
        match (self.format().naming, name, text) {
            (Naming::BothOr(otherwise), "", _) => otherwise.to_owned(),
            (Naming::Between, ..) => format!("{name} … {text}"),
            (Naming::Name, only, _) | (_, only, "") | (_, "", only) => only.to_owned(),
            _ => format!("{text} ({name})"),
        }
    }
}
