//! Makes small traces whose answers are known, and runs the command on them.
#![allow(dead_code)]

use serde_json::Value;
use std::io::Write;
use std::process::{Command, Stdio};

pub const DEBIAN: &str = include_str!("../data/debian.trace");

pub struct Output {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

impl Output {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON: {}{}", self.out, self.errors))
    }

    /// The one line of an error.
    pub fn refusal(&self) -> &str {
        assert_eq!((self.status, self.errors.lines().count(), &*self.out), (2, 1, ""), "{}", self.errors);
        &self.errors
    }
}

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_boottrace"))
}

/// Runs `boottrace ARGUMENTS`, split at spaces, with `input` on its standard input.
pub fn run(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    let mut child = command()
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It may refuse without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let done = child.wait_with_output().unwrap();
    Output {
        status: done.status.code().unwrap(),
        out: String::from_utf8(done.stdout).unwrap(),
        errors: String::from_utf8(done.stderr).unwrap(),
    }
}

/// Each row of a report as `name: ms`, with the named fields between.
pub fn rows(arguments: &str, input: impl AsRef<[u8]>, fields: &[&str]) -> Vec<String> {
    let shown = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let row = |row: &Value| {
        format!(
            "{}: {}{}",
            shown(&row["name"]),
            fields.iter().map(|key| shown(&row[key]) + " ").collect::<String>(),
            row["ms"].as_f64().unwrap()
        )
    };
    run(&format!("{arguments} --json -"), input).json().as_array().unwrap().iter().map(row).collect()
}

/// A boot with times in milliseconds. The module loads at 100, and PID 1 is /sbin/init.
pub struct Boot {
    lines: Vec<String>,
    phase: &'static str,
    info: String,
}

const MS: u64 = 1_000_000;

impl Boot {
    pub fn new() -> Self {
        let mut boot = Self { lines: Vec::new(), phase: "boot", info: String::new() };
        boot.at(100, 1, "load process=\"kernel\"").at(
            100,
            1,
            "task comm=\"init\" path=\"/sbin/init\" pid=1 parent=0 kernel=0 started=1",
        );
        boot
    }

    pub fn at(&mut self, time: u64, tid: u32, event: &str) -> &mut Self {
        self.lines.push(format!("{} {} 0 {tid} {event}", time * MS, self.phase));
        self
    }

    pub fn spawn(&mut self, time: u64, parent: u32, pid: u32, path: &str) -> &mut Self {
        self.at(time, pid, &format!("fork comm=\"x\" pid={pid} parent={parent} kernel=0")).at(
            time,
            pid,
            &format!("exec path=\"{path}\""),
        )
    }

    pub fn kthread(&mut self, tid: u32, name: &str) -> &mut Self {
        self.at(100, tid, &format!("task comm=\"{name}\" path=\"\" pid={tid} parent=2 kernel=1 started=1"))
    }

    pub fn exit(&mut self, time: u64, pid: u32) -> &mut Self {
        self.at(time, pid, "exit status=0 cpu_ns=0 read_bytes=0 written_bytes=0")
    }

    /// `cause` is `timer`, `io` and so on, or a waker's id. A `!` before it makes the wait uninterruptible.
    pub fn wait(&mut self, tid: u32, [start, woken, end]: [u64; 3], cause: &str) -> &mut Self {
        let (blocked, cause) = cause.strip_prefix('!').map_or((0, cause), |cause| (1, cause));
        let (cause, by) = cause.parse().map_or((cause, 0), |by: u32| ("task", by));
        let (asleep, queued) = ((woken - start) * MS, (end - woken) * MS);
        self.at(
            end,
            tid,
            &format!("wait asleep_ns={asleep} uninterruptible={blocked} cause={cause} by={by} queued_ns={queued}"),
        )
    }

    pub fn span(&mut self, tid: u32, [start, end]: [u64; 2], what: &str) -> &mut Self {
        self.at(start, tid, &format!("{what} ns={}", (end - start) * MS))
    }

    pub fn mark(&mut self, time: u64, tid: u32, text: &str) -> &mut Self {
        self.at(time, tid, &format!("marker process=\"t\" text=\"{text}\" pid={tid}"))
    }

    pub fn end_boot(&mut self, time: u64) -> &mut Self {
        self.info += &format!(" phase=run boot_end={0} now={0}", time * MS);
        self.phase = "run";
        self.at(time, 1, "phase name=\"run\"")
    }

    pub fn shut_down(&mut self, time: u64) -> &mut Self {
        self.info += &format!(" phase=shutdown shutdown_start={}", time * MS);
        self.phase = "shutdown";
        self.at(time, 1, "phase name=\"shutdown\"")
    }

    /// Goes back to the run phase from a shutdown.
    pub fn resume(&mut self, time: u64) -> &mut Self {
        self.info += &format!(" phase=run now={}", time * MS);
        self.phase = "run";
        self.mark(time, 1, "default target reached")
    }

    pub fn text(&self) -> String {
        let tables = ["boot_waits", "shutdown_waits", "shutdown_init_waits"]
            .map(|name| format!("table name={name} used=1 size=9 dropped=0 overwritten=0\n"));
        format!(
            "boottrace-events 1\ninfo kernel=\"test\"{}\n{}{}\nend\n",
            self.info,
            tables.concat(),
            self.lines.join("\n")
        )
    }
}

/// A boot in which a unit's script runs `/bin/slow` for so long.
pub fn boot_with_program(ms: u64) -> Boot {
    let mut boot = Boot::new();
    boot.spawn(110, 1, 10, "/bin/script").at(110, 10, "cgroup path=\"/system.slice/a.service\"").spawn(
        120,
        10,
        11,
        "/bin/slow",
    );
    boot.wait(11, [120, 120 + ms, 120 + ms], "io")
        .exit(120 + ms, 11)
        .wait(10, [120, 120 + ms, 120 + ms], "11")
        .exit(130 + ms, 10);
    boot.wait(1, [110, 130 + ms, 130 + ms], "10").end_boot(140 + ms);
    boot
}
