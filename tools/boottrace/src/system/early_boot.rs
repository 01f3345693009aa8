//! What the kernel itself recorded before the module loaded, if its command line asked for that.

use super::command_line::CommandLine;
use super::files::{self, RUNTIME, make_private};
use super::{knobs, redact::public};
use crate::import::{Importer, Kmsg, TraceEvents, read_text};
use crate::trace::record::Span;
use crate::trace::{EventKind, Info, Kind, Record, Trace};
use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags, fsconfig_create, fsmount, fsopen};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

/// What the kernel's command line needs for that. The second sees the probes, and cannot go to an instance.
pub const WORDS: [&str; 2] = [
    "trace_instance=boottrace,initcall,sched_switch,sched_waking,task_newtask,sched_process_exec,sched_process_exit,\
     irq_handler_entry,softirq_entry,hrtimer_expire_entry",
    "kprobe_event=p:boottrace/probe,really_probe,+0(+0($arg1)):string,+0(+0($arg2)):string;\
     r99:boottrace/probed,really_probe,$retval:s32",
];
/// Where the text of the buffers is once they are freed.
const COPY: &str = "/run/boottrace/early";
const INSTANCE: &str = "instances/boottrace";

/// Adds it to the module's trace. What cannot be read leaves that time as one span, and the report says so.
pub(super) fn add_to(trace: &mut Trace, command_line: CommandLine<'_>) {
    let Some(loaded) = trace.of_kind(EventKind::Load).next().map(|event| event.time) else {
        return;
    };
    // Until the next boot, a newer command may be reading an older module, which gives only the log's.
    let offset = |clock| trace.info(clock).or(trace.info(Info::LogClockOffset)).and_then(|offset| offset.parse().ok());
    let [events_offset, log_offset] =
        [Info::TraceClockOffset, Info::LogClockOffset].map(|clock| offset(clock).unwrap_or(0i64));

    let importer = TraceEvents { until: loaded.saturating_add_signed(-events_offset), public };
    let events = trace_events(command_line).and_then(|text| importer.boots(&text).ok()?.pop()).unwrap_or_default();
    let has = |kind: Kind| events.of_kind(EventKind::Span(kind)).next().is_some();
    for mut event in events.events() {
        // Our clock only counts ticks at first, and can lose some. What then falls before its zero is cut off.
        let (time, cut) = (
            event.time.saturating_add_signed(events_offset),
            events_offset.min(0).unsigned_abs().saturating_sub(event.time),
        );
        match event.record() {
            Record::Span(span) if cut > 0 && cut < span.ns => {
                trace.push(0, event.phase, (event.cpu, event.tid), Record::Span(Span { ns: span.ns - cut, ..span }));
            }
            Record::Span(_) | Record::Wait(_) if cut > 0 => {}
            _ => {
                event.time = time;
                trace.push_event(event);
            }
        }
    }
    for mut event in kernel_log(command_line).unwrap_or_default().events() {
        event.time = event.time.saturating_add_signed(log_offset);
        // This module's own initcall is where its records take over.
        if matches!(event.record(), Record::Span(span) if !has(span.kind) && event.time.saturating_add(span.ns) <= loaded)
        {
            trace.push_event(event);
        }
    }
    if events.info(Info::EarlyFrom).is_some() {
        trace
            .set_info(Info::EarlyFrom, events.info_number(Info::EarlyFrom).saturating_add_signed(events_offset).max(1));
    }
    trace.tables.extend(events.tables);
    trace.sort();
}

/// Without the module, nothing else would ever stop the recording.
pub fn discard() {
    if read_text("/proc/cmdline".as_ref()).is_ok_and(|line| is_asked(CommandLine(&line))) {
        Tracefs::mount().inspect(Tracefs::free_ours).ok();
    }
}

pub(super) fn has_instance(command_line: CommandLine<'_>) -> bool {
    command_line.values("trace_instance").any(|value| value.starts_with("boottrace,"))
}

fn is_asked(command_line: CommandLine<'_>) -> bool {
    has_instance(command_line) || command_line.values("kprobe_event").any(|value| value.contains(":boottrace/"))
}

fn kernel_log(command_line: CommandLine<'_>) -> Option<Trace> {
    Kmsg.boots(&command_line.logs_initcalls().then(knobs::read_kernel_log)?.ok()?).ok()?.pop()
}

/// The first call keeps a copy, and frees the buffers.
fn trace_events(command_line: CommandLine<'_>) -> Option<String> {
    if !is_asked(command_line) {
        return read_text(&command_line.has("trace_event").then(Tracefs::mount)?.ok()?.path("trace")).ok();
    }
    // Of two commands, the second must not read what the first has half freed.
    let lock = make_private(RUNTIME).and_then(|()| File::open(RUNTIME));
    let _lock =
        lock.and_then(|lock| Ok(rustix::fs::flock(&lock, rustix::fs::FlockOperation::LockExclusive).map(|()| lock)?));
    if let Ok(text) = read_text(COPY.as_ref()) {
        return Some(text);
    }
    let tracefs = Tracefs::mount().ok()?;
    let buffers = [tracefs.path(INSTANCE).join("trace"), tracefs.path("trace")];
    let text: String = buffers.iter().filter_map(|buffer| read_text(buffer).ok()).collect();
    if files::replace(COPY.as_ref(), |out| zstd::stream::copy_encode(text.as_bytes(), out, 1)).is_ok() {
        tracefs.free_ours();
    }
    Some(text)
}

/// A mount that nobody else sees, since not every init makes one.
struct Tracefs(OwnedFd);

impl Tracefs {
    fn mount() -> io::Result<Self> {
        let context = fsopen("tracefs", FsOpenFlags::FSOPEN_CLOEXEC)?;
        fsconfig_create(&context)?;
        Ok(Self(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::empty())?))
    }

    fn path(&self, name: &str) -> PathBuf {
        Path::new("/proc/self/fd").join(self.0.as_raw_fd().to_string()).join(name)
    }

    /// The main buffer stays as it is, since it may have the user's events too. Any of these may be absent.
    fn free_ours(&self) {
        // Truncating `kprobe_events` would remove everybody's.
        let append = |name, text: &str| File::options().append(true).open(self.path(name))?.write_all(text.as_bytes());
        let _ = fs::remove_dir(self.path(INSTANCE));
        let _ = append("events/boottrace/enable", "0");
        let _ = append("kprobe_events", "-:boottrace/probe\n-:boottrace/probed\n");
    }
}
