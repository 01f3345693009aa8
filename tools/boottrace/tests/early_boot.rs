//! The kernel's own trace events, from before the module loaded.

mod common;

use boottrace::import::{Importer, TraceEvents};
use common::{rows, run};

const SECOND: u64 = 1_000_000_000;

/// Each event is `tid flags seconds event: text`.
fn buffer(lost: usize, events: &str) -> String {
    let count = events.lines().count();
    let lines = events.lines().map(|event| {
        let [tid, flags, time, rest] = event.trim().splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{event}") };
        format!("{:>16}-{tid:<7} [000] {flags} {:12.6}: {rest}\n", "a-1 [9]: b", time.parse::<f64>().unwrap())
    });
    format!(
        "# tracer: nop\n#\n# entries-in-buffer/entries-written: {count}/{}   #P:1\n{}",
        count + lost,
        lines.collect::<String>()
    )
}

fn switch(from: u32, state: &str, to: u32) -> String {
    let comm = ["swapper/0", "swapper/0", "kthreadd", "my worker"][from as usize];
    format!(
        "sched_switch: prev_comm={comm} prev_pid={from} prev_prio=120 prev_state={state} ==> next_comm=x next_pid={to} next_prio=120"
    )
}

/// An initcall waits for a thread, whose probe waits for a timer. Init is then asleep when the module loads, at 5 s.
fn instance(lost: usize) -> String {
    let events = format!(
        "0 ..... 0.5 task_newtask: pid=1 comm=swapper/0 clone_flags=800300 oom_score_adj=0
         0 ..... 0.5 task_newtask: pid=2 comm=swapper/0 clone_flags=800700 oom_score_adj=0
         0 d..2. 0.5 {}
         1 ..... 1.0 initcall_start: func=panel_init+0x0/0x10
         1 d..2. 1.1 {}
         2 ..... 1.1 task_newtask: pid=3 comm=my worker clone_flags=800700 oom_score_adj=0
         2 d..2. 1.1 {}
         3 d..2. 1.3 {}
         0 d.h1. 3.3 hrtimer_expire_entry: hrtimer=0 function=hrtimer_wakeup now=1
         0 d.h2. 3.3 sched_waking: comm=my worker pid=3 prio=120 target_cpu=000
         0 d..2. 3.3 {}
         3 d..2. 3.5 sched_waking: comm=swapper/0 pid=1 prio=120 target_cpu=000
         3 d..2. 3.5 {}
         1 ..... 3.5 initcall_finish: func=panel_init+0x0/0x10 ret=0
         1 ..... 3.6 initcall_start: func=0xffffffffc0001000
         1 ..... 3.7 initcall_finish: func=0xffffffffc0001000 ret=0
         1 ..... 4.0 sched_process_exec: filename=/sbin/init pid=1 old_pid=1
         1 d..2. 4.0 {}
         0 ..s1. 5.5 softirq_entry: vec=9 [action=RCU]",
        switch(0, "R", 1),
        switch(1, "D", 2),
        switch(2, "S", 3),
        switch(3, "D", 0),
        switch(0, "R", 3),
        switch(3, "I", 1),
        switch(1, "S", 0),
    );
    buffer(lost, &events)
}

fn probes(lost: usize) -> String {
    buffer(
        lost,
        "3 ..... 1.15 probed: (a+0x1/0x2 <- really_probe) arg1=0
         3 ..... 1.2 probe: (really_probe+0x0/0x350) arg1=\"panel 0\" arg2=\"dsi panel\"
         3 ..... 3.4 probed: (a+0x1/0x2 <- really_probe) arg1=5",
    )
}

fn joined(text: &str) -> String {
    let importer = TraceEvents { until: 5 * SECOND, public: str::to_owned };
    let mut written = Vec::new();
    importer.boots(text).unwrap().pop().unwrap().write(&mut written).unwrap();
    let module =
        "4000000000 boot 0 1 init_exec process=kernel path=/sbin/init pid=1 child_cpu_ns=0 child_in=0 child_out=0
5000000000 boot 0 9 load process=kernel pid=9 child_cpu_ns=0 child_in=0 child_out=0
5002000000 boot 0 1 task comm=init path=/sbin/init pid=1 parent=0 kernel=0 started=600000000
7000000000 boot 0 1 wait asleep_ns=1999000000 uninterruptible=0 cause=timer by=0 queued_ns=0
8000000000 run 0 1 phase name=run boot_end=8000000000 shutdown_start=0 boot_dropped=0 shutdown_dropped=0
end
";
    let header = "\ninfo now=8000000000 boot_end=8000000000 phase=run\ntable name=boot_waits used=1 size=9 dropped=0 overwritten=0\n";
    String::from_utf8(written).unwrap().strip_suffix("end\n").unwrap().replacen('\n', header, 1) + module
}

#[test]
fn the_path_goes_through_built_in_code_and_across_the_load() {
    let trace = joined(&(instance(0) + &probes(0)));
    assert_eq!(
        rows("critical-path --steps", &trace, &["state"]),
        [
            "kernel, before boottrace loaded: untraced 500",
            "kernel_init: ran 500",
            "panel_init: ran 100",
            "my worker: ran 100",
            "panel 0 (dsi panel): ran 100",
            "panel 0 (dsi panel): waited 2000",
            "panel 0 (dsi panel): ran 100",
            "my worker: ran 100",
            "kernel_init: ran 500",
            "/sbin/init: waited 3000",
            "/sbin/init: ran 1000",
        ]
    );
    assert_eq!(
        rows("blame --kind probe", &trace, &["detail"]),
        ["panel 0 (dsi panel): error -5, Input/output error 2200"]
    );
    assert!(!trace.contains("0xffff") && !run("report -", &trace).out.contains("To see the initcalls"));
}

#[test]
fn what_either_buffer_overwrote_is_counted() {
    let report =
        run("report -", joined(&(instance(7) + &probes(3)))).out.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(report.contains("7 trace events from before boottrace loaded were"), "{report}");
    assert!(report.contains("3 starts and ends of built-in probes were"), "{report}");
}

#[test]
fn events_that_an_earlier_load_stopped_give_no_waits() {
    let importer = TraceEvents { until: 60 * SECOND, public: str::to_owned };
    assert_eq!(importer.boots(&instance(0)).unwrap()[0].events().count(), 1);
}

#[test]
fn an_initcall_that_two_buffers_have_is_there_once() {
    let trace = joined(&(instance(0) + &instance(0)));
    assert_eq!(rows("blame --kind initcall", trace, &[]), ["panel_init: 2500"]);
}
