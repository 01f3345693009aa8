//! Makes a trace of the lines of one boot.

use super::clock::{Clock, is_first};
use super::importer::Error;
use super::initcalls::{Initcalls, Message};
use super::job_messages::Startup;
use super::line::{Line, Speaker};
use super::silences::{self, SILENCE_MIN};
use super::{dump, journal_jobs, startup};
use crate::trace::record::{Fault, Marker};
use crate::trace::{
    BeforeKernel, Covers, EventKind, Info, KernelLines, Kind, Nanos, Phase, Record, SECOND, Source, Split, TimedBy,
    Trace,
};

/// Where a log does not say when the boot ended, the modules and probes of so long after init's start count for it.
const COLDPLUG: Nanos = 60 * SECOND;
/// A log that starts later than this, and has no sign of a boot, is of a running machine.
const START_MAX: Nanos = 10 * SECOND;
const FAULTS_MAX: usize = 3;
const BANNERS: [&str; 8] =
    ["U-Boot SPL ", "U-Boot TPL ", "U-Boot 1.", "U-Boot 20", "barebox 20", "OpenSBI v", "SeaBIOS (", "NOTICE:  BL"];
const OOPSES: [&str; 6] =
    ["Internal error: ", "Oops: ", "Oops[#", "kernel BUG at ", "BUG: unable to handle ", "BUG: kernel NULL pointer"];
const HANGS: [&str; 3] = [" blocked for more than ", "BUG: soft lockup", " detected stall"];

pub fn is_loaders_banner(line: &Line<'_>) -> bool {
    line.time.is_none() && BANNERS.iter().any(|banner| line.text.starts_with(banner))
}

/// `None` if the lines are of no log at all.
pub fn read(lines: &[Line<'_>]) -> Result<Option<Trace>, Error> {
    let own = lines.iter().enumerate().filter(|(_, line)| line.speaker == Speaker::Manager);
    let startup = own.clone().find_map(|(at, line)| Some((at, Startup::parse(&line.text)?)));
    let clock = Clock::of(lines, startup)?;
    let mut log = BootLog { lines, clock, calls: Initcalls::default() };
    log.calls.step = log.clock.step;
    log.read(startup.map(|found| found.1))
}

struct BootLog<'a> {
    lines: &'a [Line<'a>],
    clock: Clock,
    calls: Initcalls,
}

/// A line, by its place, and its time.
type Moment = (usize, Nanos);

impl<'a> BootLog<'a> {
    fn timed(&self) -> impl DoubleEndedIterator<Item = (Moment, &'a Line<'a>)> + Clone {
        self.lines.iter().enumerate().filter_map(|(at, line)| Some(((at, self.clock.time(line)?), line)))
    }

    /// When the kernel started init, and which. One before Linux 4.19 or so only says that it is done with its own start.
    fn init(&self) -> Option<(Moment, &'a str)> {
        let is_freeing = |text: &str| text.contains("Freeing unused kernel") || text.contains("Freeing init memory");
        let path =
            |line: &'a Line<'_>| line.text.strip_suffix(" as init process")?.rsplit_once("Run ").map(|split| split.1);
        let is_of_a_program = |line: &Line<'_>| {
            !self.clock.is_relayed
                && (line.speaker == Speaker::Manager
                    || ["udevd[", "init: "].iter().any(|name| line.text.starts_with(name)))
        };
        let mut lines = self.timed();
        let (moment, line) =
            lines.find(|(_, line)| path(line).is_some() || is_freeing(&line.text) || is_of_a_program(line))?;
        // The kernel tries several paths, and the last is the one that ran.
        let soon = lines.take_while(|((_, time), _)| *time < moment.1 + 5 * SECOND && !is_of_a_program(line));
        let tries = [(moment, line)].into_iter().chain(soon).filter_map(|(moment, line)| Some((moment, path(line)?)));
        Some(tries.last().unwrap_or((moment, startup::REAL_INIT)))
    }

    /// A login prompt, or Android's last word.
    fn ready(&self) -> Option<Moment> {
        let is_ready = |line: &Line<'_>| {
            (line.text.contains("sys.boot_completed=1") && line.speaker != Speaker::Program)
                || (line.time.is_none() && !self.clock.is_relayed && is_prompt(&line.text))
        };
        // A capture may begin at the prompt of a machine that is up.
        let has_begun = |line: &Line<'_>| line.time.is_some() || is_first(line) || is_loaders_banner(line);
        self.timed().skip_while(|(_, line)| !has_begun(line)).find(|(_, line)| is_ready(line)).map(|found| found.0)
    }

    fn read(mut self, account: Option<Startup>) -> Result<Option<Trace>, Error> {
        let mut facts = journal_jobs::facts(self.lines, |line| self.clock.time(line));
        if account.is_none()
            && journal_jobs::goal_reached(&facts).is_none()
            && journal_jobs::is_only_the_kernels(self.lines)
        {
            facts.clear();
        }
        let last_word = self.timed().find(|(_, line)| journal_jobs::is_last_word(line)).map(|found| found.0.1);
        let (init, ready) = (self.init(), self.ready().filter(|_| account.is_none()));
        let reached = account.map(Startup::end).or(ready.map(|ready| ready.1)).or(journal_jobs::goal_reached(&facts));
        let after_boot = facts.partition_point(|fact| reached.is_some_and(|end| fact.0 <= end + self.clock.job_step));
        let shutdown =
            journal_jobs::shutdown_from(&facts[after_boot..], last_word.is_some()).map(|from| after_boot + from);
        let (first, has_jobs) = (self.timed().next().map(|found| found.0), !facts.is_empty());
        let end = reached.or(init.filter(|_| !has_jobs).map(|init| init.0.1));

        let has_start = self.lines.iter().any(is_first);
        // Without systemd's account, nothing says whether /init was an initramfs's or when that ended.
        let is_split_unknown = account.is_none() && (reached.is_some() || has_jobs);
        let init = init.map(|(moment, path)| (moment, if is_split_unknown { startup::REAL_INIT } else { path }));
        let has_calls = self.add_calls(init, reached.or(init.map(|init| init.0.1 + COLDPLUG)));
        let has_dump = self.add_dump();
        let is_running =
            first.is_none_or(|first| first.1 > START_MAX || !self.lines.iter().any(|line| line.time.is_some()));
        let may_be_boot =
            has_start || (shutdown.is_none() && (has_jobs || (!is_running && self.timed().nth(9).is_some())));
        let has_boot = first.is_some() && (end.is_some() || has_calls || (may_be_boot && !has_dump));
        if !has_boot && shutdown.is_none() && !has_dump {
            return self.refusal(has_start, first).map_or(Ok(None), Err);
        }
        let until = self.timed().take_while(|((_, time), _)| end.is_none_or(|end| *time <= end)).last();
        if has_boot && account.is_none() && self.clock.leaps(&self.lines[..=until.map_or(0, |found| found.0.0)]) {
            return Err(Error::ClockWasSet);
        }

        let stopped = self.add_faults(end);
        let panic = self
            .calls
            .trace
            .of_kind(EventKind::Stage)
            .find(|stage| stage.phase != Phase::Shutdown)
            .map(|stage| stage.time);
        let last = panic.or(self.timed().next_back().map(|found| found.0.1)).unwrap_or(0);
        if has_boot {
            // Between init's start and the end, a program that writes to the journal is no silence.
            let heard_until = if self.clock.is_relayed || account.is_some() {
                init.map(|init| init.0)
            } else {
                ready.or(init.map(|init| init.0))
            };
            self.add_silences(heard_until.map(|moment| moment.0), stopped.filter(|_| end.is_none()));
            self.add_loader();
            let boot_facts = if reached.is_some() { after_boot } else { shutdown.unwrap_or(facts.len()) };
            journal_jobs::add(&mut self.calls.trace, Phase::Boot, &facts[..boot_facts], reached.is_some());
            self.calls.abandon(stopped.unwrap_or(end.map_or(last, |end| last.min(end + COLDPLUG))));
            self.describe_boot(account, end, reached.is_some() || has_jobs, first.filter(|_| !has_start));
        }
        let lacks_times = self.lacks_the_kernels_times();
        let trace = &mut self.calls.trace;
        if let Some(from) = shutdown {
            journal_jobs::add(trace, Phase::Shutdown, &facts[from..], last_word.is_some());
            last_word.into_iter().for_each(|_| trace.set_info(Info::ShutdownEnd, last));
        }
        if shutdown.is_some() || (has_boot && end.is_none()) {
            trace.set_info(Info::Now, last.max(trace.info_number(Info::Now)));
        }
        trace.set_info(Info::Now, end.unwrap_or(0).max(trace.info_number(Info::Now)));
        trace.source = Some(match () {
            () if has_jobs || (account.is_some() && self.clock.is_relayed) => Source::Journal,
            () if (has_dump && !has_calls) || trace.info(Info::Loader).is_some() => Source::Console,
            () => Source::KernelLog,
        });
        let steps = [(has_boot, self.clock.step), (has_jobs, self.clock.job_step)];
        let step = steps.into_iter().filter_map(|(matters, step)| matters.then_some(step)).max().unwrap_or(0);
        if step > 0 {
            trace.set_info(Info::ClockStep, step);
        }
        trace.sort();
        if trace.events().next().is_none() {
            return Err(if lacks_times { Error::JournalsOwnTimes } else { Error::TooShort });
        }
        Ok(Some(self.calls.trace))
    }

    fn lacks_the_kernels_times(&self) -> bool {
        let own = self.lines.iter().filter(|line| line.speaker == Speaker::Kernel && line.is_relayed).take(100);
        own.clone().filter(|line| self.clock.time(line).is_none()).count() * 2 > own.count()
    }

    fn refusal(&self, has_start: bool, first: Option<Moment>) -> Option<Error> {
        let is_kernels = |line: &Line<'_>| line.speaker == Speaker::Kernel || Message::find(&line.text).is_some();
        let has_stamps = self.lines.iter().filter(|line| line.time.is_some()).nth(2).is_some();
        match first {
            _ if self.lacks_the_kernels_times() => Some(Error::JournalsOwnTimes),
            Some((_, time)) if has_stamps => Some(Error::BootIsLost { first: time }),
            _ if has_start || self.lines.iter().any(is_kernels) => Some(Error::KernelLogWithoutTimes),
            _ => None,
        }
    }

    /// Those that began by `until`, and before any suspend. Returns whether there were any.
    fn add_calls(&mut self, init: Option<(Moment, &str)>, until: Option<Nanos>) -> bool {
        let (mut has_any, mut is_over) = (false, false);
        for (at, line) in self.lines.iter().enumerate().filter(|(_, line)| self.clock.is_the_kernels(line)) {
            let time = self.clock.time(line);
            is_over |=
                time.zip(until).is_some_and(|(time, until)| time > until) || line.text.starts_with("PM: suspend entry");
            if is_over {
                break;
            }
            match (Message::find(&line.text).map(|found| found.1), time) {
                (Some(Message::Init(_)) | None, _) => {}
                _ if line.text.contains("boottrace: ") => {}
                (Some(version @ Message::Version(_)), _) => self.calls.add(0, version),
                (Some(message), Some(time)) => {
                    has_any |= !matches!(message, Message::Cut);
                    self.calls.add(time, message);
                }
                (Some(Message::Initcall { .. }), None) if !self.clock.is_relayed => {
                    self.calls.trace.unreadable_lines += 1
                }
                _ => {}
            }
            if init.is_some_and(|init| init.0.0 == at) {
                self.calls.forget_call();
            }
        }
        init.into_iter().for_each(|((_, time), path)| startup::add_exec(&mut self.calls.trace, time, path));
        has_any
    }

    /// What the module printed. Returns whether that says anything.
    fn add_dump(&mut self) -> bool {
        let (trace, own) = (&mut self.calls.trace, "boottrace: ");
        let before = trace.events().count();
        for line in self.lines.iter().filter(|line| line.text.contains(own)) {
            dump::add_line(line.text.split_once(own).map_or("", |split| split.1), line.time, trace);
        }
        trace.events().count() > before
    }

    /// Those within the boot, and those that the log ends in. Returns the time of the first that stopped a thread.
    fn add_faults(&mut self, end: Option<Nanos>) -> Option<Nanos> {
        let last = self.timed().next_back()?.0.1;
        let matters = |time: Nanos| end.is_none_or(|end| time <= end) || time + COLDPLUG >= last;
        let lines = self.timed().filter(|&((_, time), line)| matters(time) && self.clock.is_the_kernels(line));
        let lines: Vec<_> = lines.map(|((_, time), line)| (time, &*line.text)).collect();
        let (trace, mut stopped, mut faults) = (&mut self.calls.trace, None, Vec::<Nanos>::new());
        let has_stage = trace.of_kind(EventKind::Stage).next().is_some();
        for (time, text) in lines {
            let phase = if end.is_none_or(|end| time <= end) { Phase::Boot } else { Phase::Run };
            if let Some((_, reason)) =
                text.contains("Kernel panic - ").then(|| text.split_once("not syncing: ")).flatten()
            {
                if !has_stage {
                    let stage = Marker { text: format!("panic: {reason}").into(), ..Marker::default() };
                    trace.push(time, phase, (0, 0), Record::Stage(stage));
                }
                return stopped.or(Some(time));
            }
            let is_oops = OOPSES.iter().any(|words| text.starts_with(words));
            // One oops has several such lines.
            let is_new = faults.len() < FAULTS_MAX && faults.last().is_none_or(|&before| before + SECOND < time);
            if is_new && (is_oops || HANGS.iter().any(|words| text.contains(words))) {
                faults.push(time);
                stopped = stopped.or(is_oops.then_some(time));
                trace.push(time, phase, (0, 0), Record::Fault(Fault { text: text.into() }));
            }
        }
        stopped
    }

    /// Those up to a line or a time, outside PID 1's initcalls.
    fn add_silences(&mut self, last_line: Option<usize>, last_time: Option<Nanos>) {
        let is_heard = |line: &Line<'_>| {
            !line.text.is_empty()
                && (self.clock.is_the_kernels(line) || (!self.clock.is_relayed && line.speaker != Speaker::Program))
        };
        let lines = self.timed().take_while(|((at, time), _)| {
            last_line.is_none_or(|last| *at <= last) && last_time.is_none_or(|last| *time <= last)
        });
        let lines: Vec<_> =
            lines.filter(|(_, line)| is_heard(line)).map(|((_, time), line)| (time, &*line.text)).collect();
        let (mut is_calling, mut before) = (false, lines.first().copied().unwrap_or_default());
        let least = SILENCE_MIN.max(2 * self.clock.step);
        for &(time, text) in &lines {
            let message = Message::find(text).map(|found| found.1);
            let is_timed_already = match message {
                Some(Message::Probe { length, .. } | Message::Quirk { length, .. }) => {
                    length >= time.saturating_sub(before.0) / 2
                }
                Some(Message::Initcall { .. }) => true,
                _ => is_calling,
            };
            if time >= before.0 + least && !is_timed_already {
                silences::add(&mut self.calls.trace, Phase::Boot, before, (time, text));
            }
            is_calling = match message {
                Some(Message::Calling { tid: 1, .. }) => true,
                Some(Message::Initcall { function, .. }) => is_calling && function.ends_with(']'),
                Some(Message::Init(_)) => false,
                _ => is_calling,
            };
            before = (time.max(before.0), text);
        }
    }

    /// The time from the loader's first line to the kernel's start, in a capture that has its own clock.
    fn add_loader(&mut self) {
        let lines = self.lines.iter().skip_while(|line| !is_loaders_banner(line)).filter(|line| !line.text.is_empty());
        let lines = lines.filter(|line| line.outer.is_some() || line.time.is_some());
        let mut lines = lines.map(|line| (self.clock.lead(line).filter(|_| line.time.is_none()), &*line.text));
        let Some((Some(lead @ 1..), mut before)) = lines.next() else {
            return;
        };
        let (trace, mut left) = (&mut self.calls.trace, lead);
        BeforeKernel { split: Split::OnlyLoader(lead), timed_by: TimedBy::Log }.add_to(trace);
        for (lead, text) in lines {
            let silence = left.saturating_sub(lead.unwrap_or(0));
            if silence >= SILENCE_MIN.max(2 * self.clock.step) {
                silences::add_unplaced(trace, silence, before, text);
            }
            match lead {
                Some(lead @ 1..) => (left, before) = (lead, text),
                _ => return,
            }
        }
    }

    /// `first` is the log's first line, if that is not the kernel's first.
    fn describe_boot(
        &mut self,
        account: Option<Startup>,
        end: Option<Nanos>,
        has_user_space: bool,
        first: Option<Moment>,
    ) {
        let was_asked_for_calls = self
            .lines
            .iter()
            .take(4096)
            .any(|line| line.text.contains("ommand line:") && line.text.contains("initcall_debug"));
        let lacks_times = self.lacks_the_kernels_times();
        let trace = &mut self.calls.trace;
        match (account, end) {
            (Some(account), _) => startup::add(trace, account),
            (_, Some(end)) => trace.set_info(Info::BootEnd, end.max(1)),
            _ => {}
        }
        trace.set_info(Info::Covers, if has_user_space { Covers::Boot } else { Covers::Kernel }.label());
        if let Some((_, time @ 1..)) = first.filter(|_| !self.clock.is_relayed || account.is_none()) {
            trace.set_info(Info::LogFrom, time);
        }
        let has_initcalls = trace.of_kind(EventKind::Span(Kind::Initcall)).next().is_some();
        match () {
            () if lacks_times => trace.set_info(Info::KernelLines, KernelLines::Untimed.label()),
            () if was_asked_for_calls && !has_initcalls => {
                trace.set_info(Info::KernelLines, KernelLines::Hidden.label())
            }
            () => {}
        }
    }
}

fn is_prompt(text: &str) -> bool {
    // The kernel's next line may follow it on the same line.
    let has_login = text.split(' ').take(2).any(|word| word == "login:") && !text.starts_with("Last ");
    // grabserial may stop at the word that it waits for.
    let is_cut = text.split_once(' ').is_some_and(|split| split.1 == "login");
    has_login || is_cut || text.starts_with("Please press Enter to activate")
}
