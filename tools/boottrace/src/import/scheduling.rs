//! Makes of the scheduler's trace events the records of threads and waits that the module would have made.

use super::ftrace_text::{Context, Line};
use crate::trace::record::{Cause, Exit, Fork, Irq, Path, Rename, Task, Wait};
use crate::trace::text::base_name;
use crate::trace::{MILLISECOND, Nanos, Phase, Record, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

const CLONE_THREAD: u64 = 0x10000;
const COMM_MAX: usize = 15;
const KTHREADD: u32 = 2;
/// No event marks the end of a hard interrupt.
const INTERRUPT_MAX: Nanos = MILLISECOND;
/// The module takes less as running.
const QUEUED_MIN: Nanos = 200_000;

/// What a thread that is off the CPU is doing.
#[derive(Clone, Copy)]
struct Away {
    since: Nanos,
    uninterruptible: bool,
    woken: Option<Waking>,
}

/// When, and the `cause` and `by` of a wait.
type Waking = (Nanos, Cause, u32);

#[derive(Default)]
struct Thread {
    /// Empty until its fork or a switch has shown it.
    comm: String,
    pid: u32,
    is_kernel: bool,
    away: Option<Away>,
    /// A wake-up can begin while the thread is still on its way off the CPU.
    woken_early: Option<Waking>,
    arrived: Nanos,
    cpu_ns: Nanos,
}

#[derive(Default)]
struct Cpu {
    hard_interrupt: Option<Waking>,
    soft_interrupt: Option<Cause>,
}

pub struct Scheduling<'a> {
    trace: &'a mut Trace,
    from: Nanos,
    public: fn(&str) -> String,
    threads: FxHashMap<u32, Thread>,
    cpus: FxHashMap<u32, Cpu>,
    named_irqs: FxHashSet<u32>,
}

impl<'a> Scheduling<'a> {
    /// No event is missing after `from`.
    pub fn new(trace: &'a mut Trace, from: Nanos, public: fn(&str) -> String) -> Self {
        let (threads, cpus, named_irqs) = Default::default();
        Self { trace, from, public, threads, cpus, named_irqs }
    }

    pub fn add(&mut self, line: &Line<'_>) {
        if line.context != Context::HardInterrupt {
            self.cpus.entry(line.cpu).or_default().hard_interrupt = None;
        }
        match line.event {
            "sched_switch" => self.switch(line),
            "sched_waking" => self.wake(line),
            "task_newtask" => self.fork(line),
            "sched_process_exec" => self.exec(line),
            "sched_process_exit" => self.exit(line),
            _ => self.interrupt(line),
        };
    }

    /// Ends every wait at `time`. Those of sleepers have no cause, and the module has the rest of them.
    pub fn finish(mut self, time: Nanos) {
        let mut tids: Vec<_> = self.threads.keys().copied().collect();
        tids.sort_unstable();
        tids.into_iter().for_each(|tid| _ = self.end_wait(tid, time, 0));
    }

    fn record(&mut self, line: &Line<'_>, tid: u32, record: Record<'_>) -> Option<()> {
        self.trace.push(line.time, Phase::Boot, (line.cpu, tid), record);
        Some(())
    }

    /// One whose fork is lost is taken to be asleep.
    fn thread(&mut self, tid: u32) -> &mut Thread {
        let away = Some(Away { since: self.from, uninterruptible: false, woken: None });
        self.threads.entry(tid).or_insert_with(|| Thread { pid: tid, away, arrived: self.from, ..Thread::default() })
    }

    fn switch(&mut self, line: &Line<'_>) -> Option<()> {
        let (state, next) = (line.word("prev_state")?, line.number("next_pid")?);
        if line.tid != 0 {
            self.name(line, line.between("prev_comm=", " prev_pid=")?);
            let thread = self.thread(line.tid);
            thread.cpu_ns += line.time.saturating_sub(thread.arrived);
            let early = thread.woken_early.take().map(|(_, cause, by)| (line.time, cause, by));
            let woken = if state.starts_with('R') { Some((line.time, Cause::Cpu, 0)) } else { early };
            thread.away = Some(Away { since: line.time, uninterruptible: state == "D", woken });
            if ["X", "Z"].contains(&state) {
                self.threads.remove(&line.tid);
            }
        }
        if next != 0 {
            self.thread(next).arrived = line.time;
            self.end_wait(next, line.time, line.cpu);
        }
        Some(())
    }

    fn end_wait(&mut self, tid: u32, time: Nanos, cpu: u32) -> Option<()> {
        let Away { since, uninterruptible, woken } = self.thread(tid).away.take()?;
        let (woken, cause, by) = woken.unwrap_or((time, Cause::Unknown, 0));
        let (asleep_ns, queued_ns) = (woken.saturating_sub(since), time.saturating_sub(woken));
        let wait = Wait { asleep_ns, uninterruptible, cause: Some(cause), by, queued_ns };
        (cause != Cause::Cpu || queued_ns >= QUEUED_MIN)
            .then(|| self.trace.push(time, Phase::Boot, (cpu, tid), Record::Wait(wait)))
    }

    fn wake(&mut self, line: &Line<'_>) -> Option<()> {
        let cpu = self.cpus.entry(line.cpu).or_default();
        let (cause, by) = match line.context {
            Context::Task if line.tid != 0 => Some((Cause::Task, line.tid)),
            Context::Task => None,
            Context::SoftInterrupt => cpu.soft_interrupt.map(|cause| (cause, 0)),
            Context::HardInterrupt => cpu
                .hard_interrupt
                .filter(|began| line.time <= began.0 + INTERRUPT_MAX)
                .map(|(_, cause, by)| (cause, by)),
        }
        .unwrap_or((Cause::Interrupt, 0));
        let thread = self.thread(line.number("pid")?);
        let woken = thread.away.as_mut().map_or(&mut thread.woken_early, |away| &mut away.woken);
        // An earlier one may have come before the thread's last run.
        *woken = woken.filter(|woken| woken.1 == Cause::Cpu).or(Some((line.time, cause, by)));
        Some(())
    }

    fn interrupt(&mut self, line: &Line<'_>) -> Option<()> {
        let cpu = self.cpus.entry(line.cpu).or_default();
        match line.event {
            "hrtimer_expire_entry" => cpu.hard_interrupt = Some((line.time, Cause::Timer, 0)),
            "softirq_entry" => {
                cpu.soft_interrupt = match line.between("action=", "]")? {
                    "TIMER" | "HRTIMER" => Some(Cause::Timer),
                    "NET_TX" | "NET_RX" => Some(Cause::Network),
                    "BLOCK" | "IRQ_POLL" => Some(Cause::Io),
                    "RCU" => Some(Cause::Rcu),
                    _ => None,
                }
            }
            "irq_handler_entry" => {
                let (irq, handler) = line.text.strip_prefix("irq=")?.split_once(" name=")?;
                let irq = irq.parse().ok()?;
                cpu.hard_interrupt = Some((line.time, Cause::Irq, irq));
                if self.named_irqs.insert(irq) {
                    let handler = (self.public)(handler).into();
                    self.record(line, 0, Record::Irq(Irq { device: "".into(), handler, irq }));
                }
            }
            _ => {}
        }
        Some(())
    }

    fn fork(&mut self, line: &Line<'_>) -> Option<()> {
        // Each further CPU's idle task is forked too.
        let tid = line.text.strip_prefix("pid=")?.split(' ').next()?.parse().ok().filter(|&tid| tid != 0)?;
        let name = line.between(" comm=", " clone_flags=")?;
        let flags = u64::from_str_radix(line.word("clone_flags")?, 16).ok()?;
        let parent = (line.tid != 0).then(|| self.thread(line.tid));
        let kernel = parent.as_ref().map_or(tid == KTHREADD, |parent| parent.is_kernel);
        let pid = parent.filter(|_| flags & CLONE_THREAD != 0).map_or(tid, |parent| parent.pid);
        let away = Some(Away { since: line.time, uninterruptible: false, woken: Some((line.time, Cause::Cpu, 0)) });
        let thread = Thread { comm: name.to_owned(), pid, is_kernel: kernel, away, ..Thread::default() };
        self.threads.insert(tid, thread);
        let comm = if tid == KTHREADD { "kthreadd".into() } else { (self.public)(name).into() };
        match line.tid {
            0 => self.record(line, tid, Record::Task(Task { comm, pid, kernel, ..Task::default() })),
            parent => self.record(line, tid, Record::Fork(Fork { comm, pid, parent, kernel })),
        }
    }

    fn exec(&mut self, line: &Line<'_>) -> Option<()> {
        let (thread, path) = (self.thread(line.tid), line.between("filename=", " pid=")?);
        (thread.is_kernel, thread.comm) = (false, base_name(path).chars().take(COMM_MAX).collect());
        self.record(line, line.tid, Record::Exec(Path { path: path.into() }))
    }

    /// The event does not have the status.
    fn exit(&mut self, line: &Line<'_>) -> Option<()> {
        let thread = self.thread(line.tid);
        let cpu_ns = thread.cpu_ns + line.time.saturating_sub(thread.arrived);
        self.record(line, line.tid, Record::Exit(Exit { cpu_ns, ..Exit::default() }))
    }

    fn name(&mut self, line: &Line<'_>, name: &str) {
        let known = &mut self.thread(line.tid).comm;
        if known != name {
            let (is_new, comm) = (std::mem::replace(known, name.to_owned()).is_empty(), (self.public)(name).into());
            let record = match is_new {
                true => Record::Task(Task { comm, pid: line.tid, ..Task::default() }),
                false => Record::Rename(Rename { comm }),
            };
            self.record(line, line.tid, record);
        }
    }
}
