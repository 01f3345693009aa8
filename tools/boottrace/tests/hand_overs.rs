//! The path follows the work and not the worker, and a server only for the time of a request.

mod common;

use common::{Boot, rows, run};

const MS: u64 = 1_000_000;

/// The path's waits, each as `name: on guess ms`.
fn waits(boot: &Boot) -> Vec<String> {
    let rows = rows("critical-path", boot.text(), &["state", "on", "guess"]).into_iter();
    rows.filter(|row| row.contains(": waited ")).map(|row| row.replacen(" waited", "", 1)).collect()
}

/// A work item of the worker 5, which `asker` asked for, as in `cause=task by=7`.
fn work(boot: &mut Boot, function: &str, asker: &str, [asked, due, start, end]: [u64; 4]) {
    let (pending, delay) = ((start - due) * MS, (due - asked) * MS);
    boot.at(start, 0, &format!("symbol name={function} id={start}"));
    boot.span(5, [start, end], &format!("work function={start} {asker} pending_ns={pending} delay_ns={delay}"));
}

/// PID 1 waits for the process 10 from 110 until the boot ends at 3000.
fn with_waiter() -> Boot {
    let mut boot = Boot::new();
    boot.kthread(5, "kworker/0:1").spawn(110, 1, 10, "/bin/waiter").wait(1, [110, 3000, 3000], "10").exit(3000, 10);
    boot.end_boot(3000);
    boot
}

#[test]
fn a_work_item_leads_to_whoever_queued_it_and_not_to_what_its_worker_did_before() {
    let mut boot = with_waiter();
    boot.spawn(120, 10, 11, "/bin/asker").wait(11, [120, 1000, 1000], "io").wait(10, [130, 2900, 2900], "5");
    work(&mut boot, "innocent", "cause=timer by=0", [200, 200, 200, 2000]);
    boot.wait(5, [200, 1990, 1990], "rcu").wait(5, [2000, 2800, 2800], "timer");
    work(&mut boot, "late", "cause=task by=11", [1000, 2800, 2800, 2900]);
    assert_eq!(waits(&boot), ["/bin/asker: I/O false 880", "late: the timer late false 1800"]);
}

#[test]
fn a_work_item_that_queues_itself_for_ever_explains_only_the_wait_that_it_ended() {
    let mut boot = with_waiter();
    boot.wait(10, [110, 2000, 2000], "io").wait(10, [2000, 2901, 2901], "5");
    for due in (200..=2900).step_by(100) {
        work(&mut boot, "poll", "cause=task by=5", [due - 99, due, due, due + 1]);
    }
    assert_eq!(waits(&boot), ["/bin/waiter: I/O false 1890", "poll: the timer poll false 891"]);
}

#[test]
fn a_work_item_that_an_interrupt_queued_is_the_waiters_wait_for_that_interrupt() {
    let mut boot = with_waiter();
    boot.at(100, 0, "irq handler=mmc0 irq=9").wait(10, [110, 2900, 2900], "5").wait(5, [100, 2890, 2890], "timer");
    work(&mut boot, "detect", "cause=irq by=9", [2890, 2890, 2890, 2900]);
    assert_eq!(waits(&boot), ["/bin/waiter: interrupt mmc0 false 2780"]);
}

#[test]
fn a_keystroke_leads_to_the_console_and_a_write_to_a_pseudo_terminal_to_its_writer() {
    let typed_by = |asker| {
        let mut boot = with_waiter();
        boot.spawn(110, 10, 11, "/bin/typist").wait(11, [110, 2890, 2890], "io").wait(10, [110, 2900, 2900], "5");
        work(&mut boot, "flush_to_ldisc", asker, [2890, 2890, 2890, 2900]);
        waits(&boot)
    };
    assert_eq!(typed_by("cause=irq by=4"), ["/bin/waiter: input on the console false 2790"]);
    assert_eq!(typed_by("cause=task by=11"), ["/bin/typist: I/O false 2780"]);
}

#[test]
fn a_timer_is_named_and_leads_to_whoever_armed_it() {
    let mut boot = with_waiter();
    boot.spawn(110, 10, 11, "/bin/armer").wait(11, [110, 900, 900], "io").wait(10, [110, 2900, 2900], "!timer");
    boot.at(2900, 0, "symbol name=settle id=1").at(2900, 10, "timer function=1 cause=task by=11 delay_ns=2000000000");
    assert_eq!(waits(&boot), ["/bin/armer: I/O false 790", "/bin/waiter: the timer settle false 2000"]);
}

#[test]
fn a_worker_whose_work_is_not_in_the_trace_is_a_guess() {
    let mut boot = with_waiter();
    boot.spawn(110, 10, 11, "/bin/other").wait(11, [110, 2800, 2800], "io");
    boot.wait(5, [100, 2800, 2800], "11").wait(10, [110, 2900, 2900], "5");
    assert_eq!(waits(&boot), ["/bin/other: I/O true 2690"]);
}

/// The waiter does I/O until 2000, and then has to wait for the daemon 20.
fn with_request() -> Boot {
    let mut boot = with_waiter();
    boot.spawn(105, 1, 20, "/bin/daemon").wait(10, [110, 2000, 2000], "io").wait(10, [2000, 2900, 2900], "20");
    boot
}

#[test]
fn a_daemon_is_followed_only_for_the_time_of_the_request() {
    let mut boot = with_request();
    boot.wait(20, [105, 2900, 2900], "timer");
    assert_eq!(waits(&boot), ["/bin/waiter: I/O false 1890", "/bin/daemon: a timer false 900"]);
}

#[test]
fn a_daemon_that_passed_a_request_on_leads_to_the_other_as_a_guess_and_never_to_its_next_client() {
    let woken_by = |is_daemon: bool| {
        let mut boot = with_request();
        boot.spawn(105, 1, 21, "/bin/other").wait(21, [105, 2900, 2900], "timer");
        boot.wait(20, [2000, 2500, 2500], "rcu").wait(20, [2500, 2900, 2900], "21");
        if !is_daemon {
            boot.exit(2950, 21);
        }
        waits(&boot).split_off(1)
    };
    assert_eq!(woken_by(true), ["/bin/other: a timer true 900"]);
    assert_eq!(woken_by(false), ["/bin/daemon: an RCU grace period true 500", "/bin/daemon: /bin/other true 400"]);
}

#[test]
fn a_poll_that_ends_as_a_sibling_does_is_guessed_to_be_for_that_sibling() {
    let mut boot = with_waiter();
    boot.spawn(110, 10, 11, "/bin/run").wait(11, [110, 2890, 2890], "io").exit(2890, 11).spawn(110, 10, 12, "/bin/run");
    (200..2900).step_by(100).for_each(|time| _ = boot.wait(12, [time, time + 100, time + 100], "timer"));
    boot.exit(2950, 12).wait(10, [110, 2950, 2950], "12");
    assert_eq!(waits(&boot), ["/bin/run: I/O true 2780", "/bin/run: a timer false 10"]);
}

#[test]
fn an_init_that_runs_scripts_is_stuck_in_the_youngest_process_of_its_foreground() {
    let mut boot = Boot::new();
    boot.spawn(110, 1, 10, "/etc/rc").spawn(120, 10, 11, "/bin/daemon").spawn(130, 10, 12, "/bin/cat");
    boot.at(121, 11, "asleep on=events").at(131, 10, "asleep on=child").at(140, 12, "asleep on=fifo object=/run/f");
    boot.wait(11, [5000, 9000, 9000], "timer");
    let report = run("report -", boot.text()).out;
    assert!(report.contains("process /etc/rc\n    /bin/cat[12] has been waiting for the fifo /run/f since 140 ms"));
    assert_eq!(waits(&boot), ["/bin/cat: the fifo /run/f false 8860"]);
}

#[test]
fn the_report_has_one_row_for_running_and_queueing() {
    let mut boot = with_waiter();
    boot.wait(10, [1000, 1000, 2000], "cpu");
    assert!(
        run("report -", boot.text()).out.contains("2.890 s  96%  process   /bin/waiter: ran 1.890 s, queued 1.000 s\n")
    );
}
