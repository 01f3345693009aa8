//! Threads and their waits. A thread id that is used twice gives two threads.

use crate::trace::text::base_name;
use crate::trace::{Event, EventKind, MILLISECOND, Nanos, Phase, Record, SECOND, Trace, record};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::num::NonZeroU64;
use std::rc::Rc;

pub type ThreadId = usize;
/// Shared, since a million events hold few different names.
pub type Name = Rc<str>;

/// What PID 1 is called until its first exec.
pub const KERNEL_INIT: &str = "kernel_init";
/// A thread still waits and wakes others after its exit is recorded, but never with a pause this long.
const EXIT_PAUSE_MAX: Nanos = 100 * MILLISECOND;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Cause {
    /// A [`ThreadId`], kept small since there are millions of waits.
    Thread(u32),
    Timer,
    /// With the transfer that ended it, as [`super::load::Load::transfer`] reads it.
    Io(u32),
    Irq(u32),
    Network,
    Rcu,
    /// It was runnable all along.
    Cpu,
    Unknown,
}

impl Cause {
    pub fn waker(self) -> Option<ThreadId> {
        if let Self::Thread(waker) = self { Some(waker as ThreadId) } else { None }
    }
}

/// A time off the CPU: asleep from `start` to `woken`, and then queued until `end`.
#[derive(Clone, Copy)]
pub struct Wait {
    pub start: Nanos,
    pub woken: Nanos,
    pub end: Nanos,
    pub cause: Cause,
    pub uninterruptible: bool,
    /// The one that it got in the end.
    pub cpu: u16,
}

impl Wait {
    /// Whether the thread had nothing to do, rather than being in the middle of something.
    pub fn is_idle(self) -> bool {
        !self.uninterruptible && self.woken > self.start
    }
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub time: Nanos,
    pub status: u64,
    pub cpu: Nanos,
    pub read_bytes: u64,
    pub written_bytes: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Who {
    pub program: Name,
    pub unit: Option<Name>,
}

#[derive(Clone)]
pub struct Program {
    pub since: Nanos,
    pub name: Name,
    /// Whether it came from an exec, rather than from a parent or a change of name.
    pub executed: bool,
    /// Whether it is boottrace's own work.
    pub is_own: bool,
}

impl Program {
    pub(super) fn new(since: Nanos, name: Name, executed: bool) -> Self {
        Self { since, name, executed, is_own: false }
    }
}

#[derive(Default)]
pub struct Thread {
    pub tid: u32,
    /// The main thread of its process.
    pub leader: ThreadId,
    pub parent: Option<ThreadId>,
    pub born: Nanos,
    /// The phase in which its fork was seen. `None` if it was alive before.
    pub forked_in: Option<Phase>,
    /// Its first exec. A parent that uses vfork(2) waits until then.
    pub first_exec: Option<Nanos>,
    pub is_kernel: bool,
    /// Whether it is there to keep running, rather than to do one thing and end.
    pub is_daemon: bool,
    pub programs: Vec<Program>,
    /// The last one that it was in. systemd moves a process into its unit before it does anything.
    pub unit: Option<Name>,
    pub exit: Option<Exit>,
    /// It had ended by then, although its exit was not recorded.
    pub(super) gone: Option<NonZeroU64>,
    pub waits: Vec<Wait>,
}

impl Thread {
    /// When it had ended, as far as that is known.
    pub fn end(&self) -> Option<Nanos> {
        self.exit.map(|exit| exit.time).or(self.gone.map(NonZeroU64::get))
    }
}

#[derive(Default)]
pub struct Threads {
    pub all: Vec<Thread>,
    by_tid: FxHashMap<u32, Vec<ThreadId>>,
    names: RefCell<FxHashSet<Name>>,
    pub irq_names: FxHashMap<u32, Name>,
    /// Whether the trace lost the records of some.
    pub incomplete: bool,
    /// When the module loaded, and when it then listed the threads.
    loaded: Option<Nanos>,
    listed: Option<Nanos>,
}

impl std::ops::Index<ThreadId> for Threads {
    type Output = Thread;

    fn index(&self, id: ThreadId) -> &Thread {
        &self.all[id]
    }
}

/// The outermost unit on a cgroup's path. Those within it are another manager's, such as a user's.
pub fn unit_of(cgroup: &str) -> Option<&str> {
    let is_unit =
        |part: &&str| [".service", ".scope", ".mount", ".socket", ".swap"].iter().any(|end| part.ends_with(end));
    cgroup.split('/').find(is_unit).filter(|&unit| unit != "init.scope")
}

/// Paths that say nothing about the program: systemd's helper, and busybox running one of its applets.
fn is_launcher(path: &str) -> bool {
    path.starts_with("/proc/self/") || base_name(path) == "systemd-executor"
}

impl Threads {
    pub fn read(trace: &Trace, incomplete: bool) -> Self {
        let mut threads = Self { incomplete, ..Self::default() };
        let is_other =
            |kind| matches!(kind, EventKind::Span(_) | EventKind::Marker | EventKind::Work | EventKind::Asleep);
        trace
            .of_kinds(|kind| !is_other(kind) && !kind.is_from_systemd() && !kind.is_load())
            .for_each(|event| threads.add(event));
        if !incomplete {
            threads.mark_unlisted(trace);
        }
        threads
    }

    /// No exits are recorded between the boot and the shutdown, which begins with a list of the threads that are left.
    fn mark_unlisted(&mut self, trace: &Trace) {
        let listed = trace.of_kind(EventKind::Task).filter(|event| event.phase == Phase::Shutdown);
        let Some(first) = listed.clone().next().map(|event| event.time) else {
            return;
        };
        let alive: FxHashSet<_> = listed.filter_map(|event| self.find(event.tid, event.time)).collect();
        for (_, thread) in self.all.iter_mut().enumerate().filter(|(id, _)| !alive.contains(id)) {
            let is_older = thread.born < first && thread.waits.last().is_none_or(|wait| wait.end < first);
            thread.gone = NonZeroU64::new(first).filter(|_| is_older && thread.tid != 1);
        }
    }

    pub fn name(&self, text: &str) -> Name {
        let mut names = self.names.borrow_mut();
        names.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            names.insert(name.clone());
            name
        })
    }

    /// The last thread that is known to have got `tid` by `time`.
    fn owner(&self, tid: u32, time: Nanos) -> Option<ThreadId> {
        let owners = self.by_tid.get(&tid)?;
        let latest = owners.last().filter(|&&id| self[id].born <= time);
        latest.or_else(|| owners.get(owners.partition_point(|&id| self[id].born <= time).saturating_sub(1))).copied()
    }

    /// When a thread had gone for good, if that was before `time` and its id may have passed on unseen.
    fn gone_before(&self, id: ThreadId, time: Nanos) -> Option<Nanos> {
        let exit = self[id].exit.filter(|_| self.incomplete)?;
        Some(self[id].waits.last().map_or(0, |wait| wait.end).max(exit.time) + EXIT_PAUSE_MAX)
            .filter(|&gone| gone < time)
    }

    /// The thread that had `tid` at `time`.
    pub fn find(&self, tid: u32, time: Nanos) -> Option<ThreadId> {
        self.owner(tid, time).filter(|&id| self.gone_before(id, time).is_none())
    }

    /// The same, and a thread that nothing else is known of if there was none.
    pub fn at(&mut self, tid: u32, time: Nanos) -> ThreadId {
        self.or_successor(self.owner(tid, time), tid, time)
    }

    fn or_successor(&mut self, owner: Option<ThreadId>, tid: u32, time: Nanos) -> ThreadId {
        match owner {
            Some(owner) => self.gone_before(owner, time).map_or(owner, |gone| self.create(tid, gone)),
            None => self.create(tid, 0),
        }
    }

    /// Whether the trace says what a thread is. Of the others it has only waits and spans.
    pub fn is_known(&self, id: ThreadId) -> bool {
        !self[id].programs.is_empty() || self[id].tid == 1
    }

    fn create(&mut self, tid: u32, born: Nanos) -> ThreadId {
        let id = self.all.len();
        self.all.push(Thread { tid, leader: id, born, ..Thread::default() });
        let owners = self.by_tid.entry(tid).or_default();
        // One that only a span tells of is found late.
        owners.insert(owners.partition_point(|&owner| self.all[owner].born <= born), id);
        id
    }

    fn add(&mut self, event: Event<'_>) {
        let Event { time, tid, .. } = event;
        match event.record() {
            Record::Wait(wait) => self.add_wait(event, wait),
            Record::Fork(fork) => self.add_fork(event, fork),
            Record::Task(task) => {
                self.listed = self.listed.or(self.loaded.and(Some(time)));
                self.add_living(event, task);
            }
            Record::Load(_) => _ = self.loaded.get_or_insert(time),
            Record::Exec(exec) | Record::InitExec(exec) => self.add_exec(event, &exec.path),
            Record::Rename(rename) => self.add_name(event, &rename.comm),
            Record::Cgroup(cgroup) => {
                let id = self.at(tid, time);
                self.all[id].unit = unit_of(&cgroup.path).map(|unit| self.name(unit));
            }
            Record::Exit(record::Exit { status, cpu_ns, read_bytes, written_bytes }) => {
                let id = self.at(tid, time);
                self.all[id].exit = Some(Exit { time, status, cpu: cpu_ns, read_bytes, written_bytes });
            }
            Record::Irq(record::Irq { device, handler, irq }) => {
                let name = if handler.contains(&*device) { handler } else { format!("{handler} ({device})").into() };
                self.irq_names.insert(irq, self.name(&name));
            }
            _ => {}
        }
    }

    fn add_wait(&mut self, event: Event<'_>, wait: record::Wait) {
        let record::Wait { asleep_ns, uninterruptible, cause, by, queued_ns } = wait;
        let owner = self.owner(event.tid, event.time);
        let id = self.or_successor(owner, event.tid, event.time.saturating_sub(asleep_ns + queued_ns));
        let earliest = self[id].waits.last().map_or(0, |last| last.end);
        let woken = event.time.saturating_sub(queued_ns).max(earliest);
        let (cause, start) = (self.cause(cause, by, woken), woken.saturating_sub(asleep_ns).max(earliest));
        let mut wait = Wait { start, woken, end: event.time, cause, uninterruptible, cpu: event.cpu as u16 };
        if self.loaded == Some(earliest) {
            self.join_across_load(id, &mut wait);
        }
        self.all[id].waits.push(wait);
    }

    /// Of a sleep during which the module loaded, the kernel's own events have the start, and the module the end.
    fn join_across_load(&mut self, id: ThreadId, wait: &mut Wait) {
        let began_unseen = wait.cause != Cause::Cpu && self.listed.is_none_or(|listed| wait.start <= listed);
        let waits = &mut self.all[id].waits;
        if let Some(&first) = waits.last().filter(|last| began_unseen && last.woken == last.end) {
            (wait.start, wait.uninterruptible) = (first.start, first.uninterruptible);
            waits.pop();
        }
    }

    /// Whether the trace has PID 1 from when it was still running the initcalls.
    pub fn saw_kernel_start(&self) -> bool {
        self.find(1, 0).and_then(|init| self[init].programs.first()).is_some_and(|first| &*first.name == KERNEL_INIT)
    }

    /// What a record's `cause` and `by` stand for at `time`.
    pub(super) fn cause(&mut self, cause: Option<record::Cause>, by: u32, time: Nanos) -> Cause {
        match cause.unwrap_or(record::Cause::Unknown) {
            record::Cause::Task => Cause::Thread(self.at(by, time) as u32),
            record::Cause::Timer => Cause::Timer,
            record::Cause::Io => Cause::Io(by),
            record::Cause::Irq => Cause::Irq(by),
            record::Cause::Network => Cause::Network,
            record::Cause::Rcu => Cause::Rcu,
            record::Cause::Cpu => Cause::Cpu,
            record::Cause::Unknown | record::Cause::Interrupt => Cause::Unknown,
        }
    }

    fn add_fork(&mut self, event: Event<'_>, fork: record::Fork<'_>) {
        let parent = self.at(fork.parent, event.time);
        let id = self.create(event.tid, event.time);
        let process = self[parent].leader;
        let inherited = self[process].programs.last().map(|program| program.name.clone());
        let name = inherited.filter(|_| !fork.kernel).unwrap_or_else(|| self.name(&fork.comm));
        self.all[id] = Thread {
            tid: event.tid,
            leader: if fork.pid == event.tid { id } else { process },
            parent: Some(parent),
            born: event.time,
            forked_in: Some(event.phase),
            is_kernel: fork.kernel,
            programs: vec![Program::new(event.time, name, false)],
            unit: self[process].unit.clone(),
            ..Thread::default()
        };
    }

    fn add_living(&mut self, event: Event<'_>, task: record::Task<'_>) {
        let record::Task { comm, path, pid, parent, kernel, started } = task;
        let comm = if event.tid == 1 && comm.starts_with("swapper") { KERNEL_INIT.into() } else { comm };
        let is_same = |&id: &ThreadId| {
            self[id].exit.is_none() && (self[id].born == 0 || self[id].born.abs_diff(started) < SECOND)
        };
        let id = self.find(event.tid, event.time).filter(is_same).unwrap_or_else(|| self.create(event.tid, started));
        // For a script or an applet, the path is only its interpreter's.
        let is_path =
            base_name(&path) == "systemd-executor" || (!path.is_empty() && base_name(&path).starts_with(&*comm));
        let known = self[id].programs.last().is_some_and(|program| {
            base_name(&program.name).starts_with(&*comm) || (program.executed && event.tid == 1)
        });
        if !known {
            let name = self.name(if is_path { &path } else { &comm });
            self.all[id].programs.push(Program::new(event.time, name, false));
        }
        if self[id].forked_in.is_none() {
            // Only an earlier thread can be a parent, so that no trace can make a circle.
            let earlier = |tid| self.find(tid, event.time).filter(|&other| other < id);
            let (leader, parent) = (earlier(pid).unwrap_or(id), earlier(parent));
            // The clock that timed the first two forks only counted ticks.
            let (thread, started) = (&mut self.all[id], if event.tid <= 2 { 0 } else { started });
            (thread.leader, thread.parent, thread.born, thread.is_kernel) = (leader, parent, started, kernel);
        }
    }

    fn add_exec(&mut self, event: Event<'_>, path: &str) {
        let (id, name) = (self.at(event.tid, event.time), self.name(path));
        let thread = &mut self.all[id];
        let program = Program::new(event.time, name, true);
        match thread.programs.last_mut() {
            // PID 1's execs are recorded twice.
            Some(last) if last.name == program.name && event.tid == 1 => {}
            // What came between the fork and the real program was its start-up.
            Some(last)
                if (thread.forked_in.is_some() && !last.executed)
                    || is_launcher(&last.name)
                    || last.name.starts_with('(') =>
            {
                *last = Program { since: last.since, ..program }
            }
            _ => thread.programs.push(program),
        }
        thread.is_kernel = false;
        thread.first_exec.get_or_insert(event.time);
    }

    fn add_name(&mut self, event: Event<'_>, comm: &str) {
        let (id, name) = (self.at(event.tid, event.time), self.name(comm));
        if let Some(last) = self.all[id].programs.last_mut().filter(|last| !last.executed || is_launcher(&last.name)) {
            // busybox names the applet that it runs, with or without an exec. systemd's names are in brackets.
            (last.name, last.executed) = (name, last.executed && !comm.starts_with('('));
        }
    }

    fn program_at(&self, id: ThreadId, time: Nanos) -> Option<&Program> {
        let programs = &self[self[id].leader].programs;
        programs.get(programs.partition_point(|program| program.since <= time).saturating_sub(1))
    }

    /// Whether a thread was doing boottrace's own work at `time`.
    pub fn is_own(&self, id: ThreadId, time: Nanos) -> bool {
        self.program_at(id, time).is_some_and(|program| program.is_own)
    }

    /// What a thread was running at `time`. A thread of a process goes by the process's name.
    pub fn program(&self, id: ThreadId, time: Nanos) -> Name {
        match self.program_at(id, time) {
            Some(program) => program.name.clone(),
            None if self[id].tid == 1 => "init".into(),
            None => "unknown task".into(),
        }
    }

    /// The same, but `sleep` is named with the script that ran it.
    pub fn title(&self, id: ThreadId, time: Nanos) -> Name {
        let program = self.program(id, time);
        if !program.ends_with("sleep") {
            return program;
        }
        match self.sleeps_for(id, &program) {
            Some(parent) => format!("{} in {}", base_name(&program), self.program(parent, self[id].born)).into(),
            None => program,
        }
    }

    /// The script that started a thread, if the `program` that this runs is `sleep`.
    pub(super) fn sleeps_for(&self, id: ThreadId, program: &str) -> Option<ThreadId> {
        let parent = self[id].parent.filter(|_| matches!(base_name(program), "sleep" | "usleep"))?;
        (self[parent].tid != 1 || self.unit(id).is_none()).then_some(parent)
    }

    /// The thread on whose behalf one sleeps at `time`: itself, or the script that ran `sleep`.
    pub fn poller(&self, id: ThreadId, time: Nanos) -> ThreadId {
        self.sleeps_for(id, &self.program(id, time)).unwrap_or(id)
    }

    /// Who a thread is at `time`, to a reader.
    pub fn who(&self, id: ThreadId, time: Nanos) -> Who {
        Who { program: self.title(id, time), unit: self.unit(id) }
    }

    /// The processes that a thread's own descends from, nearest first.
    pub fn ancestors(&self, id: ThreadId) -> impl Iterator<Item = ThreadId> {
        let parent = |&process: &ThreadId| self[process].parent.map(|parent| self[parent].leader);
        // A chain of forks need not be followed to its root.
        std::iter::successors(parent(&self[id].leader), parent).take(48)
    }

    /// Whether two threads are of one process, or one's descends from the other's.
    pub fn are_in_line(&self, first: ThreadId, second: ThreadId) -> bool {
        let descends = |id, from: ThreadId| self.ancestors(id).any(|ancestor| ancestor == self[from].leader);
        self[first].leader == self[second].leader || descends(first, second) || descends(second, first)
    }

    /// Whether two threads work together: in one process or one unit, or one descending from the other.
    /// An init that `is_manager` works with none.
    pub fn are_kin(&self, first: ThreadId, second: ThreadId, is_manager: bool) -> bool {
        let is_with_manager = is_manager && (self[first].tid == 1 || self[second].tid == 1);
        let unit = |thread: ThreadId| self[self[thread].leader].unit.as_ref();
        (unit(first).is_some() && unit(first) == unit(second)) || (!is_with_manager && self.are_in_line(first, second))
    }

    pub fn is_child_of_init(&self, id: ThreadId) -> bool {
        self.ancestors(id).next().is_some_and(|parent| self[parent].tid == 1)
    }

    /// Whether a thread had been forked by `time`, and had not ended before it.
    pub fn is_alive(&self, id: ThreadId, time: Nanos) -> bool {
        self[id].born < time && self[id].end().is_none_or(|end| end >= time)
    }

    /// The waits of a thread that had begun before `time`.
    pub fn waits_before(&self, id: ThreadId, time: Nanos) -> &[Wait] {
        let waits = &self[id].waits;
        &waits[..waits.partition_point(|wait| wait.start < time)]
    }

    pub fn unit(&self, id: ThreadId) -> Option<Name> {
        self[self[id].leader].unit.clone()
    }
}
