//! What a trace says of itself, before its events.

use super::time::Nanos;

/// The fields of the `info` lines. A trace keeps any others, and writes them back.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Info {
    Now,
    Phase,
    /// Where the boot begins, on a clock that does not start with it.
    Origin,
    BootEnd,
    ShutdownStart,
    Reader,
    LogClockOffset,
    TraceClockOffset,
    /// From then until the module loaded, the kernel's own trace events gave every wait.
    EarlyFrom,
    Kernel,
    BootId,
    Date,
    CommandLine,
    Reserved,
    /// The reserved memory's size and physical address.
    Region,
    RebootMode,
    /// UEFI firmware had been asked to wipe RAM at a reset.
    WipeRequested,
    /// What systemd's shutdown was for.
    Goal,
    Recovered,
    Unrecovered,
    /// What came after this time is known only from the console, as pstore kept it.
    ConsoleFrom,
    /// The last save had to be made before the unmounts, since they take its directory.
    BeforeUnmounts,
    /// The console left out some rows of the shutdown table.
    Partial,
    /// The journal was read after this boot had ended, so it has no more to add.
    JournalRead,
    /// What it was made from, if not from the module's events.
    Source,
    /// How much of the boot such a source can see.
    Covers,
    /// Where such a source's shutdown ends, in the ordinary way.
    ShutdownEnd,
    /// A log's first line is from then, and is not the kernel's first.
    LogFrom,
    /// The resolution of a coarse clock.
    ClockStep,
    /// Its nanoseconds are cycles of a CPU whose speed is not known.
    InCycles,
    /// Why the kernel's part says less than it might.
    KernelLines,
    /// The time in the firmware and the loader together.
    BeforeKernel,
    Firmware,
    Loader,
    /// What timed those.
    BeforeKernelBy,
}

impl Info {
    pub fn key(self) -> &'static str {
        match self {
            Self::Now => "now",
            Self::Phase => "phase",
            Self::Origin => "origin",
            Self::BootEnd => "boot_end",
            Self::ShutdownStart => "shutdown_start",
            Self::Reader => "reader",
            Self::LogClockOffset => "log_clock_offset",
            Self::TraceClockOffset => "trace_clock_offset",
            Self::EarlyFrom => "early_from",
            Self::Kernel => "kernel",
            Self::BootId => "boot_id",
            Self::Date => "date",
            Self::CommandLine => "command_line",
            Self::Reserved => "reserved",
            Self::Region => "region",
            Self::RebootMode => "reboot_mode",
            Self::WipeRequested => "wipe_requested",
            Self::Goal => "goal",
            Self::Recovered => "recovered",
            Self::Unrecovered => "unrecovered",
            Self::ConsoleFrom => "console_from",
            Self::BeforeUnmounts => "before_unmounts",
            Self::Partial => "partial",
            Self::Source => "source",
            Self::Covers => "covers",
            Self::ShutdownEnd => "shutdown_end",
            Self::LogFrom => "log_from",
            Self::ClockStep => "clock_step",
            Self::InCycles => "in_cycles",
            Self::KernelLines => "kernel_lines",
            Self::JournalRead => "journal_read",
            Self::BeforeKernel => "before_kernel_ns",
            Self::Firmware => "firmware_ns",
            Self::Loader => "loader_ns",
            Self::BeforeKernelBy => "before_kernel_by",
        }
    }
}

/// How full one of the module's tables was.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Table {
    pub used: u64,
    pub size: u64,
    pub dropped: u64,
    pub overwritten: u64,
    /// Which records were dropped, if the table gave up its shortest.
    pub thinning: Option<Thinning>,
}

/// Every lost record was shorter than `under`, and had a time in `from..=to`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Thinning {
    /// `Nanos::MAX` if anything may be missing.
    pub under: Nanos,
    pub from: Nanos,
    pub to: Nanos,
}

impl Thinning {
    /// Whether the long records are all there.
    pub fn is_bounded(self) -> bool {
        self.under != Nanos::MAX
    }
}

macro_rules! labelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$own:meta])* $variant:ident = $label:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Debug)]
        pub enum $name {
            $($(#[$own])* $variant,)*
        }

        impl $name {
            pub fn label(self) -> &'static str {
                [$($label,)*][self as usize]
            }

            pub fn named(label: &str) -> Option<Self> {
                [$(Self::$variant,)*].into_iter().find(|known| known.label() == label)
            }
        }
    };
}

labelled! {
    /// What a trace was imported from.
    Source {
        BoottraceLog = "boottrace_log",
        KernelLog = "kernel_log",
        Console = "console",
        Journal = "journal",
        Analyze = "systemd_analyze",
        Bootstage = "bootstage",
        Tslog = "tslog",
        /// The kernel's log, systemd and the journal of a machine without the module.
        System = "system",
    }
}

labelled! {
    /// How much of a boot's length a log can see.
    Covers {
        Boot = "boot",
        Kernel = "kernel",
        Userspace = "userspace",
        Loader = "loader",
        Nothing = "nothing",
    }
}

labelled! {
    /// Why a log says less of the kernel than it might.
    KernelLines {
        /// The journal's short forms lack the kernel's own times.
        Untimed = "untimed",
        /// `initcall_debug` was on, and the log level kept its lines from this log.
        Hidden = "hidden",
        /// The kernel's log could not be read.
        Unread = "unread",
    }
}
