//! What each kind of event holds. A field that is missing or damaged reads as zero or as empty.

use super::fields::{Fields, number, unquoted};
use super::kind::Kind;
use super::text::quoted;
use super::time::Nanos;
use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

/// Text that is safe to print.
pub type Text<'a> = Cow<'a, str>;

/// The value of a field.
trait Value<'a>: Default {
    fn read(text: &'a str) -> Self;
    fn written(&self) -> String;
}

impl<'a> Value<'a> for Text<'a> {
    fn read(text: &'a str) -> Self {
        unquoted(text)
    }

    fn written(&self) -> String {
        quoted(self)
    }
}

macro_rules! values {
    ($($type:ty: $read:expr, $written:expr;)*) => {$(
        impl<'a> Value<'a> for $type {
            fn read(text: &'a str) -> Self {
                ($read as fn(&str) -> Option<Self>)(text).unwrap_or_default()
            }

            fn written(&self) -> String {
                ($written as fn(&Self) -> String)(self)
            }
        }
    )*};
}

values! {
    u64: number, u64::to_string;
    u32: |text| text.parse().ok(), u32::to_string;
    i64: |text| text.parse().ok(), i64::to_string;
    bool: |text| Some(text == "1"), |&set| u8::from(set).to_string();
    Option<Kind>: |text| Some(Kind::of_record(text)), |kind| kind.map_or("", |kind| kind.format().label).to_owned();
    Option<Cause>: |text| Some(Cause::named(text)), |cause| cause.map_or("", Cause::label).to_owned();
}

macro_rules! causes {
    ($($(#[$doc:meta])* $cause:ident = $label:literal,)*) => {
        /// What ended a wait.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Cause {
            $($(#[$doc])* $cause,)*
        }

        impl Cause {
            pub fn named(label: &str) -> Option<Self> {
                match label {
                    $($label => Some(Self::$cause),)*
                    _ => None,
                }
            }

            pub fn label(self) -> &'static str {
                [$($label,)*][self as usize]
            }
        }
    };
}

causes! {
    /// The module could not tell.
    Unknown = "unknown",
    Task = "task",
    Timer = "timer",
    Io = "io",
    Irq = "irq",
    Network = "network",
    Rcu = "rcu",
    /// Any other interrupt or soft interrupt.
    Interrupt = "interrupt",
    /// It was runnable all along.
    Cpu = "cpu",
}

macro_rules! bodies {
    ($($(#[$doc:meta])* $body:ident $(<$life:lifetime>)? { $($field:ident: $type:ty),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
        pub struct $body $(<$life>)? {
            $(pub $field: $type,)*
        }

        impl<'a> $body $(<$life>)? {
            const KEYS: &'static [&'static str] = &[$(stringify!($field),)*];

            fn read(fields: Fields<'a>) -> Self {
                $(let mut $field = None;)*
                for (key, value) in fields {
                    match key {
                        $(stringify!($field) => _ = $field.get_or_insert(value),)*
                        _ => {}
                    }
                }
                Self { $($field: $field.map(Value::read).unwrap_or_default(),)* }
            }

            fn write(&self, out: &mut Formatter<'_>) -> fmt::Result {
                $(write!(out, " {}={}", stringify!($field), self.$field.written())?;)*
                Ok(())
            }
        }
    )*};
}

bodies! {
    Marker<'a> { process: Text<'a>, text: Text<'a>, pid: u32 }
    Call<'a> { function: Text<'a> }
    /// Its time is that of the return.
    Return<'a> { function: Text<'a>, ns: Nanos, value: i64 }
    Load<'a> { process: Text<'a> }
    Module<'a> { module: Text<'a> }
    GaveUp<'a> { source: Text<'a> }
    /// No init ended the boot within so long, and its hooks were removed.
    BootTimeout { seconds: u64 }
    PhaseChange<'a> { name: Text<'a>, boot_end: Nanos, shutdown_start: Nanos, boot_dropped: u64, shutdown_dropped: u64 }
    /// A thread that was alive when tracing began.
    Task<'a> { comm: Text<'a>, path: Text<'a>, pid: u32, parent: u32, kernel: bool, started: Nanos }
    Fork<'a> { comm: Text<'a>, pid: u32, parent: u32, kernel: bool }
    Path<'a> { path: Text<'a> }
    Rename<'a> { comm: Text<'a> }
    Exit { status: u64, cpu_ns: Nanos, read_bytes: u64, written_bytes: u64 }
    /// `cause` is `None` if it is newer than this command. `by` is the waker, or the number of the interrupt.
    Wait { asleep_ns: Nanos, uninterruptible: bool, cause: Option<Cause>, by: u32, queued_ns: Nanos }
    /// A work item, which its worker ran from this time on. It had been queued for `pending_ns`, and before that held
    /// back by its timer for `delay_ns`. `cause` and `by` say who asked for it.
    Work { ns: Nanos, function: u32, cause: Option<Cause>, by: u32, pending_ns: Nanos, delay_ns: Nanos }
    /// A kernel timer woke this thread, `delay_ns` after it was armed.
    Timer { function: u32, cause: Option<Cause>, by: u32, delay_ns: Nanos }
    /// The name of the function that works and timers give as `id`.
    Symbol<'a> { name: Text<'a>, id: u32 }
    /// What a thread was found waiting for. Its time is when that wait began.
    Asleep<'a> { site: Text<'a>, object: Text<'a>, on: Text<'a>, uninterruptible: bool, holder: u32 }
    /// This thread had the CPU, which had been busy for `ns` since its last sample.
    Sample<'a> { doing: Text<'a>, function: Text<'a>, ns: Nanos, function_ns: Nanos, cpu_ns: Nanos }
    Disk<'a> { name: Text<'a>, file_system: Text<'a>, id: u32 }
    Transfer { disk: u32, write: bool, bytes: u64 }
    /// Its time is the end of the request.
    TransferDone { disk: u32, ns: Nanos }
    /// A process that polls looked for a file.
    Lookup<'a> { path: Text<'a>, found: bool, key: u32 }
    /// This thread made the file that was last missed with the same key.
    Made { key: u32 }
    Link<'a> { name: Text<'a>, up: bool, carrier: bool }
    /// In a stall: this thread is what `waiter` is waiting for.
    Holder<'a> { comm: Text<'a>, waiter: u32, on: Text<'a> }
    Irq<'a> { device: Text<'a>, handler: Text<'a>, irq: u32 }
    Signal<'a> { comm: Text<'a>, signal: u64, sender: u32, ignored: bool }
    Deferral<'a> { reason: Text<'a> }
    /// The name and the text are those of the span.
    Stall<'a> { name: Text<'a>, text: Text<'a>, age_ns: Nanos, of: Option<Kind> }
    Frame<'a> { function: Text<'a>, depth: u64 }
    /// `action` is `start`, `stop`, `restart` or `reload`. A job that takes no time has only its end.
    JobStart<'a> { unit: Text<'a>, action: Text<'a> }
    JobEnd<'a> { unit: Text<'a>, action: Text<'a>, result: Text<'a> }
    /// A job that had not ended when systemd was asked.
    JobPending<'a> { unit: Text<'a>, action: Text<'a>, running: bool }
    /// systemd was asked then, and had so many jobs.
    JobsListed { count: u64 }
    /// A unit's start by systemd's own clock, and the state that it led to.
    Activation<'a> { unit: Text<'a>, ns: Nanos, state: Text<'a> }
    UnitFailed<'a> { unit: Text<'a>, result: Text<'a> }
    /// The pause before a restart is over.
    UnitRestart<'a> { unit: Text<'a> }
    /// systemd is ready to run its first jobs.
    UnitsLoaded { initrd: bool }
    /// All but the first are lists of units, with spaces between.
    Order<'a> { unit: Text<'a>, after: Text<'a>, before: Text<'a>, wants: Text<'a>, needs: Text<'a> }
    /// A line of the kernel's log that tells of an oops or a hang.
    Fault<'a> { text: Text<'a> }
    Named<'a> { name: Text<'a> }
    Topic<'a> { topic: Text<'a> }
    /// A span whose length is known and whose start is not, as the console lists the slowest.
    Summary<'a> { of: Option<Kind>, name: Text<'a>, text: Text<'a>, ns: Nanos, unfinished: bool }
}

/// What every row of the log has.
const ROW: &[&str] = &["process", "pid", "child_cpu_ns", "child_in", "child_out"];

macro_rules! records {
    ($($kind:ident = $label:literal, $body:ident $(<$life:lifetime>)? $(+ $shared:ident)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum EventKind {
            $($kind,)*
            Span(Kind),
            /// One that is newer than this command.
            Unknown,
        }

        #[derive(Clone, PartialEq, Debug)]
        pub enum Record<'a> {
            $($kind($body $(<$life>)?),)*
            Span(Span<'a>),
            Unknown,
        }

        impl EventKind {
            pub fn named(label: &str) -> Self {
                match label {
                    $($label => Self::$kind,)*
                    _ => Kind::of_record(label).map_or(Self::Unknown, Self::Span),
                }
            }

            /// Whether this command knows `key` as a field of this kind.
            pub fn has_field(self, key: &str) -> bool {
                match self {
                    $(Self::$kind => $body::KEYS.contains(&key) $(|| $shared.contains(&key))?,)*
                    Self::Span(kind) => Span::has_field(kind, key),
                    Self::Unknown => false,
                }
            }
        }

        impl<'a> Record<'a> {
            pub(super) fn read(kind: EventKind, fields: Fields<'a>) -> Self {
                match kind {
                    $(EventKind::$kind => Self::$kind($body::read(fields)),)*
                    EventKind::Span(kind) => Self::Span(Span::read(kind, fields)),
                    EventKind::Unknown => Self::Unknown,
                }
            }
        }

        /// The kind and the fields, as a trace has them.
        impl Display for Record<'_> {
            fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$kind(body) => out.write_str($label).and_then(|()| body.write(out)),)*
                    Self::Span(span) => span.write(out),
                    Self::Unknown => out.write_str("unknown"),
                }
            }
        }
    };
}

// The spans are declared in kind.rs.
records! {
    Marker = "marker", Marker<'a> + ROW;
    Call = "call", Call<'a> + ROW;
    Return = "return", Return<'a> + ROW;
    Load = "load", Load<'a> + ROW;
    InitExec = "init_exec", Path<'a> + ROW;
    ModuleLoaded = "module_loaded", Module<'a> + ROW;
    ModuleUnloaded = "module_unloaded", Module<'a> + ROW;
    ModuleFailed = "module_failed", Module<'a> + ROW;
    Stage = "stage", Marker<'a> + ROW;
    GaveUp = "gave_up", GaveUp<'a> + ROW;
    BootTimeout = "boot_timeout", BootTimeout + ROW;
    Phase = "phase", PhaseChange<'a>;
    Task = "task", Task<'a>;
    Fork = "fork", Fork<'a>;
    Exec = "exec", Path<'a>;
    Rename = "rename", Rename<'a>;
    Cgroup = "cgroup", Path<'a>;
    Exit = "exit", Exit;
    Wait = "wait", Wait;
    Work = "work", Work;
    Timer = "timer", Timer;
    Symbol = "symbol", Symbol<'a>;
    Asleep = "asleep", Asleep<'a>;
    Sample = "sample", Sample<'a>;
    Open = "open", Path<'a>;
    Disk = "disk", Disk<'a>;
    Transfer = "io", Transfer;
    TransferDone = "io_done", TransferDone;
    Lookup = "lookup", Lookup<'a>;
    Made = "made", Made;
    Link = "link", Link<'a>;
    Holder = "holder", Holder<'a>;
    Irq = "irq", Irq<'a>;
    Signal = "signal", Signal<'a>;
    Deferral = "deferral", Deferral<'a>;
    Stall = "stall", Stall<'a>;
    Frame = "frame", Frame<'a>;
    Enter = "enter", Named<'a>;
    Leave = "leave", Named<'a>;
    Await = "await", Topic<'a>;
    Unwait = "unwait", Topic<'a>;
    Hold = "hold", Topic<'a>;
    Release = "release", Topic<'a>;
    Fault = "fault", Fault<'a>;
    Summary = "summary", Summary<'a>;
    JobStart = "job_start", JobStart<'a>;
    JobEnd = "job_end", JobEnd<'a>;
    JobPending = "job_pending", JobPending<'a>;
    JobsListed = "jobs_listed", JobsListed;
    Activation = "activation", Activation<'a>;
    UnitFailed = "unit_failed", UnitFailed<'a>;
    UnitRestart = "unit_restart", UnitRestart<'a>;
    UnitsLoaded = "units_loaded", UnitsLoaded;
    Order = "order", Order<'a>;
}

impl EventKind {
    /// Whether it comes from systemd, and not from the kernel.
    pub fn is_from_systemd(self) -> bool {
        use EventKind::*;
        matches!(
            self,
            JobStart | JobEnd | JobPending | JobsListed | Activation | UnitFailed | UnitRestart | UnitsLoaded | Order
        )
    }

    /// Whether it tells of the load on the CPUs and the disks.
    pub fn is_load(self) -> bool {
        matches!(self, Self::Sample | Self::Open | Self::Disk | Self::Transfer | Self::TransferDone)
    }
}

impl Record<'_> {
    /// The unit that one of systemd's facts is about.
    pub fn unit(&self) -> Option<&str> {
        match self {
            Self::JobStart(JobStart { unit, .. })
            | Self::JobEnd(JobEnd { unit, .. })
            | Self::JobPending(JobPending { unit, .. })
            | Self::Activation(Activation { unit, .. })
            | Self::UnitFailed(UnitFailed { unit, .. })
            | Self::UnitRestart(UnitRestart { unit })
            | Self::Order(Order { unit, .. }) => Some(unit),
            _ => None,
        }
    }
}

/// A span of any kind. Its time is its start.
#[derive(Clone, PartialEq, Debug)]
pub struct Span<'a> {
    pub kind: Kind,
    pub name: Text<'a>,
    pub text: Text<'a>,
    pub ns: Nanos,
    pub unfinished: bool,
    pub result: i64,
    /// The file system's device number, where the kind has one.
    pub dev: u64,
    /// Of a stop: its first signal, and the time of the SIGKILL that followed.
    pub signal: u64,
    pub sender: u32,
    pub ignored: bool,
    pub killed: Nanos,
}

impl<'a> Span<'a> {
    pub fn new(kind: Kind, name: Text<'a>, text: Text<'a>, ns: Nanos) -> Self {
        Self {
            kind,
            name,
            text,
            ns,
            unfinished: false,
            result: 0,
            dev: 0,
            signal: 0,
            sender: 0,
            ignored: false,
            killed: 0,
        }
    }

    fn has_field(kind: Kind, key: &str) -> bool {
        let format = kind.format();
        !key.is_empty()
            && [format.name, format.text, "ns", "result", "unfinished"]
                .iter()
                .chain(format.others)
                .any(|&own| own == key)
    }

    fn read(kind: Kind, fields: Fields<'a>) -> Self {
        let (format, mut span) = (kind.format(), Self::new(kind, Text::default(), Text::default(), 0));
        for (key, value) in fields {
            match key {
                "" => {}
                "ns" => span.ns = Value::read(value),
                "unfinished" => span.unfinished = Value::read(value),
                "result" => span.result = Value::read(value),
                _ if key == format.name => span.name = Value::read(value),
                _ if key == format.text => span.text = Value::read(value),
                "dev" => span.dev = Value::read(value),
                "signal" => span.signal = Value::read(value),
                "sender" => span.sender = Value::read(value),
                "ignored" => span.ignored = Value::read(value),
                "killed" => span.killed = Value::read(value),
                _ => {}
            }
        }
        span
    }

    fn write(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let format = self.kind.format();
        let fields = [
            (format.name, self.name.written()),
            (format.text, self.text.written()),
            ("ns", self.ns.written()),
            (if self.unfinished { "unfinished" } else { "" }, true.written()),
            ("result", self.result.written()),
            ("dev", self.dev.written()),
            ("signal", self.signal.written()),
            ("sender", self.sender.written()),
            ("ignored", self.ignored.written()),
            ("killed", self.killed.written()),
        ];
        out.write_str(format.label)?;
        fields
            .iter()
            .filter(|(key, _)| Self::has_field(self.kind, key))
            .try_for_each(|(key, value)| write!(out, " {key}={value}"))
    }
}

/// What the kernel was asked to do.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Action {
    Reboot,
    Halt,
    Poweroff,
    Kexec,
}

impl Action {
    pub fn label(self) -> &'static str {
        ["reboot", "halt", "poweroff", "kexec"][self as usize]
    }
}

/// What the text of a `stage` stands for.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Stage<'a> {
    Began(Action),
    /// The start or the end of one of the kernel's steps.
    Step,
    KernelStops,
    EmergencyRestart,
    Panic(&'a str),
}

impl<'a> Stage<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        match text {
            "kernel stops" => Some(Self::KernelStops),
            "emergency restart" => Some(Self::EmergencyRestart),
            _ if text.starts_with("device_shutdown ") || text.starts_with("syscore_shutdown ") => Some(Self::Step),
            _ => text.strip_prefix("panic: ").map(Self::Panic).or_else(|| {
                let mut actions = [Action::Reboot, Action::Halt, Action::Poweroff, Action::Kexec].into_iter();
                actions.find(|action| action.label() == text).map(Self::Began)
            }),
        }
    }

    /// Whether the kernel records nothing after it.
    pub fn is_last(self) -> bool {
        matches!(self, Self::KernelStops | Self::EmergencyRestart | Self::Panic(_))
    }
}

/// A marker that is one end of a span, with that span's name.
pub enum Edge<'a> {
    Start(&'a str),
    Done(&'a str),
}

impl<'a> Edge<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        text.strip_suffix(" start").map(Self::Start).or_else(|| text.strip_suffix(" done").map(Self::Done))
    }
}
