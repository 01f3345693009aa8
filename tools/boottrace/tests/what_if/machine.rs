//! A small machine that runs a graph of units a millisecond at a time, and writes the trace that the module would.
//!
//! It shares nothing with the replay: its scheduler gives out time slices, and its init serves a queue.

use std::collections::VecDeque;
use std::fmt::Write;

const MS: u64 = 1_000_000;
const SLICE: u64 = 3;
const START: u64 = 100;

#[derive(Clone, Copy)]
pub enum Op {
    Run(u64),
    Sleep(u64),
    /// These two are init's.
    Start(usize),
    End(usize),
}

#[derive(Clone)]
pub struct Unit {
    pub name: String,
    pub after: Vec<usize>,
    pub ops: Vec<Op>,
    pub is_masked: bool,
}

#[derive(Default)]
struct Thread {
    ops: VecDeque<Op>,
    asleep: Option<u64>,
    /// When its last sleep began and ended, and the fields that say why.
    woken: Option<(u64, u64, String)>,
    left: u64,
    preempted: u64,
    resumed: u64,
}

/// Thread 0 is init, and each unit has the next. The boot ends with the last unit.
struct Machine<'a> {
    units: &'a [Unit],
    threads: Vec<Thread>,
    queue: VecDeque<usize>,
    timers: Vec<(u64, usize)>,
    started: Vec<bool>,
    ended: Vec<bool>,
    now: u64,
    end: Option<u64>,
    text: String,
}

/// The boot's length in milliseconds, and its trace.
pub fn boot(units: &[Unit], cpus: usize) -> (u64, String) {
    let mut machine = Machine {
        units,
        threads: (0..=units.len()).map(|_| Thread { left: START, ..Thread::default() }).collect(),
        queue: VecDeque::from([0]),
        timers: Vec::new(),
        started: units.iter().map(|unit| unit.is_masked).collect(),
        ended: units.iter().map(|unit| unit.is_masked).collect(),
        now: START,
        end: None,
        text: String::new(),
    };
    for line in ["load process=kernel", "task comm=init path=/sbin/init pid=1 started=1", "units_loaded initrd=0"] {
        machine.write(START, 0, 0, line);
    }
    for unit in units {
        let after: Vec<_> = unit.after.iter().map(|&other| &*units[other].name).collect();
        machine.write(START, 0, 0, &format!("order unit={} after=\"{}\"", unit.name, after.join(" ")));
    }
    for cpu in 0..cpus {
        machine.write(START, cpu, 900 + cpu, "task comm=migration kernel=1");
        machine.write(START + 1, cpu, 900 + cpu, "wait asleep_ns=1000000 queued_ns=0 cause=timer");
    }
    machine.queue_starts();
    let mut running = vec![None; cpus];
    loop {
        (0..cpus).for_each(|cpu| machine.dispatch(cpu, &mut running[cpu]));
        machine.now += 1;
        (0..cpus).for_each(|cpu| machine.tick(cpu, &mut running[cpu]));
        for (_, id) in machine.timers.clone().into_iter().filter(|timer| timer.0 == machine.now).collect::<Vec<_>>() {
            machine.wake(id, "cause=timer".into());
        }
        if let Some(end) = machine.end {
            let table = "table name=boot_waits used=1 size=9 dropped=0 overwritten=0";
            let info = format!("info phase=run boot_end={0} now={0}", end * MS);
            return (end, format!("boottrace-events 1\n{info}\n{table}\n{}end\n", machine.text));
        }
    }
}

impl Machine<'_> {
    fn write(&mut self, time: u64, cpu: usize, id: usize, event: &str) {
        writeln!(self.text, "{} boot {cpu} {} {event}", time * MS, id + 1).unwrap();
    }

    fn queue_starts(&mut self) {
        for (id, unit) in self.units.iter().enumerate() {
            if !self.started[id] && unit.after.iter().all(|&other| self.ended[other]) {
                self.started[id] = true;
                self.threads[0].ops.extend([Op::Run(2), Op::Start(id)]);
            }
        }
    }

    fn wake(&mut self, id: usize, cause: String) {
        if let Some(since) = self.threads[id].asleep.take() {
            self.threads[id].woken = Some((since, self.now, cause));
            self.queue.push_back(id);
        }
    }

    /// `running` has a thread and the time at which its slice ends.
    fn dispatch(&mut self, cpu: usize, running: &mut Option<(usize, u64)>) {
        if let Some((id, _)) = running.take_if(|running| running.1 <= self.now && !self.queue.is_empty()) {
            self.threads[id].left = self.now;
            self.queue.push_back(id);
        }
        let Some(id) = running.is_none().then(|| self.queue.pop_front()).flatten() else {
            return;
        };
        *running = Some((id, self.now + SLICE));
        let thread = &mut self.threads[id];
        match thread.woken.take() {
            Some((since, woken, cause)) => {
                let (asleep, queued) = ((woken - since) * MS, (self.now - woken) * MS);
                self.write(self.now, cpu, id, &format!("wait asleep_ns={asleep} queued_ns={queued} {cause}"));
            }
            None => (thread.preempted, thread.resumed) = (thread.preempted + self.now - thread.left, self.now),
        }
        if self.threads[id].preempted >= 100 {
            self.write_preemptions(cpu, id);
        }
    }

    fn write_preemptions(&mut self, cpu: usize, id: usize) {
        let (queued, resumed) = (std::mem::take(&mut self.threads[id].preempted), self.threads[id].resumed);
        if queued > 0 {
            self.write(resumed, cpu, id, &format!("wait cause=cpu queued_ns={}", queued * MS));
        }
    }

    fn tick(&mut self, cpu: usize, running: &mut Option<(usize, u64)>) {
        let Some((id, _)) = *running else {
            return;
        };
        if let Some(Op::Run(left)) = self.threads[id].ops.front_mut() {
            *left -= 1;
        }
        loop {
            match self.threads[id].ops.pop_front() {
                Some(Op::Run(0)) => {}
                Some(run @ Op::Run(_)) => return self.threads[id].ops.push_front(run),
                Some(Op::Start(unit)) => self.start(unit),
                Some(Op::End(unit)) => {
                    let name = &self.units[unit].name;
                    self.write(self.now, cpu, 0, &format!("job_end unit={name} action=start result=done"));
                    self.ended[unit] = true;
                    self.queue_starts();
                }
                Some(Op::Sleep(length)) => break self.timers.push((self.now + length, id)),
                None if id == 0 => break,
                None => break self.exit(cpu, id),
            }
        }
        self.write_preemptions(cpu, id);
        (self.threads[id].asleep, *running) = (Some(self.now), None);
    }

    fn start(&mut self, unit: usize) {
        let (Unit { name, ops, .. }, id) = (&self.units[unit], unit + 1);
        self.write(self.now, 0, id, &format!("fork comm=x pid={} parent=1", id + 1));
        self.write(self.now, 0, id, &format!("exec path=/bin/p{unit}"));
        self.write(self.now, 0, id, &format!("cgroup path=/system.slice/{name}"));
        self.write(self.now, 0, 0, &format!("job_start unit={name} action=start"));
        self.threads[id].ops = [Op::Run(1)].iter().chain(ops).chain(&[Op::Run(1)]).copied().collect();
        self.threads[id].left = self.now;
        self.queue.push_back(id);
    }

    fn exit(&mut self, cpu: usize, id: usize) {
        if id == self.units.len() {
            self.write(self.now, cpu, id, "phase name=run");
            self.end = Some(self.now);
        }
        self.write(self.now, cpu, id, "exit status=0");
        self.threads[0].ops.extend([Op::Run(2), Op::End(id - 1)]);
        self.wake(0, format!("cause=task by={}", id + 1));
    }
}
