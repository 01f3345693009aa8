//! The path through systemd's jobs, and what is said of those that fail or never end.

mod common;

use common::{Boot, rows, run};
use serde_json::Value;

const MS: u64 = 1_000_000;
/// The process that ends the boot, and the client that only polls systemd.
const LAST: u32 = 900;
const POLLER: u32 = 901;

trait Systemd {
    fn fact(&mut self, time: u64, kind: &str, unit: &str, rest: &str) -> &mut Self;
    fn command(&mut self, time: u64, pid: u32, unit: &str, path: &str) -> &mut Self;
    fn job(&mut self, unit: &str, action: &str, times: [u64; 2], result: &str) -> &mut Self;
    fn after(&mut self, unit: &str, others: &str) -> &mut Self;
    /// A job whose one command sleeps from its start to its end. Nothing says that this woke init.
    fn sleeper(&mut self, pid: u32, unit: &str, action: &str, times: [u64; 2]) -> &mut Self;
    /// Ends the boot at `time`, from a unit that is ordered after `others`.
    fn finish(&mut self, time: u64, others: &str) -> &mut Self;
}

impl Systemd for Boot {
    fn fact(&mut self, time: u64, kind: &str, unit: &str, rest: &str) -> &mut Self {
        self.at(time, 1, &format!("{kind} unit=\"{unit}\" {rest}"))
    }

    fn command(&mut self, time: u64, pid: u32, unit: &str, path: &str) -> &mut Self {
        self.spawn(time, 1, pid, path).at(time, pid, &format!("cgroup path=\"/system.slice/{unit}\""))
    }

    fn job(&mut self, unit: &str, action: &str, [start, end]: [u64; 2], result: &str) -> &mut Self {
        if start < end {
            self.fact(start, "job_start", unit, &format!("action={action}"));
        }
        self.fact(end, "job_end", unit, &format!("action={action} result={result}"))
    }

    fn after(&mut self, unit: &str, others: &str) -> &mut Self {
        self.fact(100, "order", unit, &format!("after=\"{others}\""))
    }

    fn sleeper(&mut self, pid: u32, unit: &str, action: &str, [start, end]: [u64; 2]) -> &mut Self {
        self.command(start, pid, unit, "/bin/nap").wait(pid, [start, end - 1, end - 1], "timer").exit(end - 1, pid);
        self.job(unit, action, [start, end], "done")
    }

    fn finish(&mut self, time: u64, others: &str) -> &mut Self {
        self.command(time, LAST, "last.service", "/bin/last").job("last.service", "start", [time, time + 2], "done");
        self.after("last.service", others).at(time + 1, LAST, "phase name=\"run\"").end_boot(time + 1)
    }
}

fn systemd() -> Boot {
    let mut boot = Boot::new();
    boot.at(100, 1, "units_loaded initrd=0");
    boot
}

/// The path's waits, each as `unit: on ms`.
fn waits(boot: &Boot, options: &str) -> Vec<String> {
    let path = run(&format!("critical-path --json{options} -"), boot.text()).json();
    let waits = path.as_array().unwrap().iter().filter(|row| row["state"] == "waited");
    let guess = |row: &Value| if row["guess"] == true { "?" } else { "" };
    let word = |value: &Value| value.as_str().unwrap_or("none").to_owned();
    waits.map(|row| format!("{}: {} {}{}", word(&row["unit"]), word(&row["on"]), row["ms"], guess(row))).collect()
}

fn first_lines(boot: &Boot, count: usize) -> Vec<String> {
    run("report -", boot.text()).out.lines().take(count).map(str::to_owned).collect()
}

/// Sleeping units in a random order, with a client that is the only one ever to wake init. Gives the true chain too.
fn random_graph(seed: u64) -> (Boot, Vec<String>) {
    let (mut rng, mut boot) = (fastrand::Rng::with_seed(seed), systemd());
    // Each unit's end, and the chain that ends with it.
    let mut units: Vec<(u64, Vec<String>)> = Vec::new();
    let name = |index: usize| format!("u{index}.service");
    for index in 0..12 {
        let after: Vec<_> = (0..index).filter(|_| rng.u8(..4) == 0).collect();
        let (ready, mut chain) = after.iter().map(|&other| units[other].clone()).max().unwrap_or((200, Vec::new()));
        // No two end together.
        let end = (ready / 100 + rng.u64(2..30)) * 100 + index as u64 * 4;
        boot.sleeper(10 + index as u32, &name(index), "start", [ready + 1, end]);
        boot.after(&name(index), &after.into_iter().map(name).collect::<Vec<_>>().join(" "));
        chain.push(format!("{}: a timer {}.0", name(index), end - ready - 2));
        units.push((end, chain));
    }
    let (end, chain) = units.into_iter().max().unwrap();
    boot.command(150, POLLER, "poller.service", "/bin/poller").job("poller.service", "start", [150, 150], "done");
    for time in (300..end - 50).step_by(100) {
        boot.wait(POLLER, [time - 30, time + 90, time + 90], "timer").wait(1, [time + 50, time + 91, time + 91], "901");
    }
    boot.after("poller.service", "").finish(end + 1, &(0..12).map(name).collect::<Vec<_>>().join(" "));
    (boot, chain)
}

#[test]
fn the_path_is_the_chain_of_jobs_whoever_woke_init() {
    for seed in 0..30 {
        let (boot, chain) = random_graph(seed);
        assert_eq!(waits(&boot, ""), chain, "seed {seed}");
    }
}

#[test]
fn facts_that_contradict_each_other_still_give_a_path_that_sums_to_the_boot() {
    let extras = "job_pending running=1, job_pending running=0 action=stop, unit_restart, unit_failed result=timeout, \
        job_end action=stop result=timeout, activation ns=900000000 state=inactive, activation state=activating, \
        job_start action=reload, jobs_listed count=1, units_loaded initrd=0, order after=\"u1.service u7.service\", \
        work ns=90000000 cause=task by=12 pending_ns=9000000 delay_ns=9000000, asleep on=child";
    let extras: Vec<_> = extras.split(", ").collect();
    for seed in 0..60 {
        let (mut rng, mut boot) = (fastrand::Rng::with_seed(seed), random_graph(seed).0.text());
        if seed % 2 == 0 {
            boot = boot.replacen(" boot_end=", " other=", 1);
        }
        let added = (0..40).map(|_| {
            let (time, extra) = (rng.u64(1..60) * 100 * MS + rng.u64(..3) * MS, extras[rng.usize(..extras.len())]);
            format!("{time} boot 0 {} {extra} unit=\"u{}.service\"\n", rng.u32(10..22), rng.u8(..12))
        });
        let trace = boot.replacen("\nend\n", &format!("\n{}end\n", added.collect::<String>()), 1);
        let length = run("report --json -", &trace).json()["boot"]["ms"].as_f64().unwrap();
        for view in ["critical-path --json -", "critical-path --units --json -"] {
            let rows = run(view, &trace).json();
            let sum: f64 = rows.as_array().unwrap().iter().map(|row| row["ms"].as_f64().unwrap()).sum();
            assert!((sum - length).abs() < 0.001, "seed {seed}: {sum} of {length}");
        }
    }
}

#[test]
fn stops_go_in_the_reverse_of_the_order() {
    let mut boot = systemd();
    boot.after("b.service", "a.service").after("end.service", "a.service b.service c.service").end_boot(200);
    boot.shut_down(1000).sleeper(10, "b.service", "stop", [1001, 1500]).sleeper(11, "c.service", "stop", [1001, 1501]);
    boot.sleeper(12, "a.service", "stop", [1502, 1900]).sleeper(13, "end.service", "start", [1901, 2000]);
    boot.at(1999, 13, "stage text=\"kernel stops\"").wait(1, [1000, 1000, 1001], "cpu");
    let expected = ["b.service: a timer 498.0", "a.service: a timer 397.0", "end.service: a timer 98.0"];
    assert_eq!(waits(&boot, " --shutdown"), expected);
    assert!(
        rows("blame --shutdown --kind unit", boot.text(), &["behind"]).contains(&"a.service: b.service 398".into())
    );
}

#[test]
fn a_stop_begins_at_its_first_signal_however_late_it_is_logged() {
    let mut boot = systemd();
    boot.end_boot(200).shut_down(1000).span(10, [1001, 3000], "stop comm=d cgroup=/a.service signal=15 sender=1");
    boot.wait(10, [1010, 2990, 2990], "timer").exit(3000, 10).job("a.service", "stop", [1500, 3001], "done");
    boot.wait(1, [1501, 3000, 3000], "10").at(3002, 1, "stage text=\"kernel stops\"");
    assert_eq!(waits(&boot, " --shutdown"), ["a.service: a timer 1980.0?"]);
}

#[test]
fn a_unit_has_systemds_own_times_and_a_path_to_it_ends_when_it_was_ready() {
    let mut boot = systemd();
    boot.command(200, 10, "d.service", "/bin/daemon").job("d.service", "start", [204, 905], "done");
    boot.fact(201, "activation", "d.service", "ns=700000000 state=active").wait(10, [210, 890, 890], "io");
    boot.wait(10, [900, 2000, 2000], "timer").job("multi-user.target", "start", [906, 906], "done");
    boot.after("multi-user.target", "d.service").finish(3000, "");
    assert!(rows("blame --kind unit", boot.text(), &["start_ms"]).contains(&"d.service: 201.0 700".into()));
    for (event, end) in [("d.service", 901.0), ("d", 901.0), ("multi-user.target", 906.0)] {
        let path = run(&format!("critical-path --json --to {event} -"), boot.text()).json();
        assert_eq!(path.as_array().unwrap().iter().map(|row| row["ms"].as_f64().unwrap()).sum::<f64>(), end);
        assert_eq!(waits(&boot, &format!(" --to {event}")), ["d.service: I/O 680.0"]);
    }
}

#[test]
fn a_device_that_never_came_is_named_by_its_path() {
    let (mut boot, device) = (systemd(), r"dev-disk-by\x5cx2dlabel-old\x5cx1b.device");
    boot.wait(1, [200, 9000, 9000], "timer").job(device, "start", [9001, 9001], "timeout");
    boot.job("a.mount", "start", [9002, 9002], "dependency").after("a.mount", device).finish(9003, "a.mount");
    let report = run("report --json -", boot.text()).json();
    assert_eq!(report["boot"]["critical_path"][0]["name"], r"/dev/disk/by-label/old\x1b");
    assert_eq!(report["boot"]["critical_path"][0]["ms"], 8901.0);
    let details = report["boot"]["problems"].as_array().unwrap().iter().map(|row| row["detail"].as_str().unwrap());
    assert!(details.eq(["timed out", "not started, as a unit that it needs failed"]));
}

#[test]
fn the_pauses_of_a_restart_loop_are_its_units() {
    let mut boot = systemd();
    for (pid, start) in [(10, 200), (11, 1300), (12, 2400)] {
        boot.command(start, pid, "a.service", "/bin/a").exit(start + 90, pid);
        if pid != 12 {
            boot.fact(start + 99, "unit_failed", "a.service", "result=exit-code");
            boot.wait(1, [start + 99, start + 1098, start + 1098], "timer").fact(
                start + 1099,
                "unit_restart",
                "a.service",
                "",
            );
        }
    }
    boot.job("a.service", "start", [201, 2491], "done").after("a.service", "").finish(2492, "a.service");
    assert_eq!(waits(&boot, ""), ["a.service: a restart after it failed 2000.0"]);
    assert!(
        run("report -", boot.text()).out.contains("a.service: failed 2 times (exit-code), with 1.000 s before each")
    );
}

#[test]
fn a_job_whose_order_does_not_explain_its_start_is_reached_by_a_guess() {
    let mut boot = systemd();
    boot.sleeper(10, "early.service", "start", [200, 300]).after("early.service", "");
    boot.sleeper(11, "transient.service", "start", [200, 2000]).finish(2001, "early.service");
    assert_eq!(waits(&boot, ""), ["transient.service: a timer 1799.0?"]);
}

#[test]
fn each_unit_has_one_row_and_a_near_tie_is_named() {
    let mut boot = systemd();
    boot.sleeper(10, "a.service", "start", [200, 1000]).sleeper(11, "b.service", "start", [200, 990]);
    boot.sleeper(12, "c.service", "start", [200, 500]).job("b.target", "start", [991, 991], "done");
    ["a.service", "b.service", "c.service"].into_iter().for_each(|unit| _ = boot.after(unit, ""));
    boot.after("b.target", "b.service").finish(1001, "a.service b.target c.service");
    let expected = ["boot: [] 201", r#"a.service: [{"name":"b.service","sooner_ms":9.0}] 800"#, "last.service: [] 1"];
    assert_eq!(rows("critical-path --units", boot.text(), &["ties"]), expected);
}

#[test]
fn blame_has_one_row_for_a_unit_and_its_only_process_unless_kinds_are_asked_for() {
    let mut boot = systemd();
    boot.sleeper(10, "a.service", "start", [200, 1000]).command(200, 11, "d.service", "/bin/daemon");
    boot.job("d.service", "start", [200, 700], "done").finish(1001, "a.service");
    let of_units = |options| {
        let rows = rows(options, boot.text(), &["unit"]).into_iter();
        rows.filter(|row| row.contains("a.service") || row.contains("d.service")).collect::<Vec<_>>()
    };
    assert_eq!(of_units("blame"), ["/bin/nap: a.service 799", "d.service: d.service 500"]);
    assert_eq!(of_units("blame --kind unit,process").len(), 3);
}

#[test]
fn a_users_units_belong_to_the_users_manager() {
    let mut boot = Boot::new();
    boot.command(110, 10, "dbus.service", "/bin/a").exit(150, 10).spawn(110, 1, 11, "/bin/b").exit(190, 11);
    boot.at(110, 11, "cgroup path=\"/user.slice/user-7.slice/user@7.service/session.slice/dbus.service\"")
        .end_boot(200);
    assert_eq!(rows("blame --kind unit", boot.text(), &[]), ["user@7.service: 80", "dbus.service: 40"]);
}

/// `a.service` is what the target waits for, and `aside.service` is older and holds nothing up.
fn stuck() -> Boot {
    let mut boot = systemd();
    boot.command(150, 9, "aside.service", "/bin/aside").command(200, 10, "a.service", "/bin/script");
    boot.spawn(210, 10, 11, "/bin/cat").at(211, 10, "asleep on=child").at(250, 11, "asleep on=fifo object=/run/f");
    boot.fact(150, "job_start", "aside.service", "action=start").fact(200, "job_start", "a.service", "action=start");
    boot.after("multi-user.target", "b.service").after("b.service", "a.service").at(9000, 1, "jobs_listed count=4");
    for (unit, running) in [("aside.service", 1), ("a.service", 1), ("b.service", 0), ("multi-user.target", 0)] {
        boot.fact(9000, "job_pending", unit, &format!("action=start running={running}"));
    }
    boot.wait(1, [200, 8000, 8000], "timer");
    boot
}

#[test]
fn a_boot_that_has_not_ended_leads_with_the_job_that_holds_it() {
    let expected = [
        "The boot has not finished, and is waiting for:",
        "  8.800 s: unit a.service",
        "    /bin/cat[11] has been waiting for the fifo /run/f since 250 ms",
        "",
    ];
    assert_eq!(first_lines(&stuck(), 4), expected);
    assert_eq!(waits(&stuck(), ""), ["a.service: the fifo /run/f 8750.0"]);
    assert_eq!(waits(&stuck(), " --to multi-user.target"), waits(&stuck(), ""));
}

#[test]
fn after_a_reset_a_jobs_stall_names_it_though_no_save_has_the_jobs() {
    let mut boot = Boot::new();
    boot.command(200, 11, "a.service", "/bin/cat").at(250, 11, "asleep on=fifo object=/run/f");
    boot.at(20_200, 11, "stall name=a.service age_ns=20000000000 of=unit").mark(30_200, 1, "last");
    let report = run("report -", boot.text().replacen("info ", "info recovered=1 ", 1)).out;
    assert!(
        report.contains("In progress for 30.000 s: unit a.service\n    /bin/cat[11] has been waiting for the fifo")
    );
}

#[test]
fn emergency_mode_is_the_ending_unless_the_boot_was_taken_on_from_there() {
    let ending = |went_on: bool| {
        let mut boot = systemd();
        boot.command(900, 10, "boottrace-emergency.service", "/bin/sh").at(1000, 10, "phase name=run").end_boot(1000);
        if went_on {
            boot.at(5000, 20, "marker process=systemd text=reached pid=20");
        }
        boot.shut_down(9000).at(9500, 1, "stage text=reboot").at(9600, 1, "stage text=\"kernel stops\"");
        first_lines(&boot, 1).remove(0)
    };
    assert_eq!(ending(false), "This boot ended in emergency mode, 1.000 s into its boot.");
    assert_eq!(ending(true), "This boot ended in a clean reboot, which took 600 ms.");
}

#[test]
fn without_jobs_a_command_that_ended_while_init_was_busy_is_preferred_to_a_client() {
    let mut boot = Boot::new();
    boot.command(110, 10, "a.service", "/bin/nap").wait(10, [110, 5000, 5000], "timer").exit(5000, 10);
    boot.command(110, 11, "poller.service", "/bin/loop").spawn(4000, 11, 12, "/bin/systemctl");
    boot.wait(11, [110, 4000, 4000], "timer").wait(1, [111, 4990, 4990], "12").end_boot(5010);
    assert_eq!(waits(&boot, ""), ["a.service: a timer 4890.0?"]);
    assert!(run("report -", boot.text()).out.contains("lacks systemd's jobs of the boot"));
}

#[test]
fn a_shutdown_is_not_held_by_a_job_whose_end_the_journal_lost() {
    let outstanding = |has_exited: bool| {
        let mut boot = systemd();
        boot.end_boot(200).shut_down(1000).command(1001, 10, "a.service", "/bin/a").mark(9000, 1, "last");
        boot.fact(1002, "job_start", "a.service", "action=stop").wait(10, [1002, 1100, 1100], "io");
        if has_exited {
            boot.exit(1200, 10);
        }
        run("report --json -", boot.text()).json()["ending"]["in_progress"].as_array().unwrap().len()
    };
    assert_eq!([outstanding(false), outstanding(true)], [1, 0]);
}

#[test]
fn a_boot_that_someone_gave_up_on_still_names_the_job_that_held_it() {
    let mut boot = systemd();
    boot.command(200, 10, "a.service", "/bin/cat").fact(200, "job_start", "a.service", "action=start");
    boot.at(250, 10, "asleep on=fifo object=/run/f").fact(
        200,
        "activation",
        "a.service",
        "ns=9100000000 state=inactive",
    );
    boot.wait(1, [200, 8990, 8990], "timer").shut_down(9000).job("a.service", "stop", [9100, 9300], "done");
    boot.exit(9299, 10).at(9500, 1, "stage text=\"kernel stops\"");
    assert_eq!(waits(&boot, ""), ["a.service: the fifo /run/f 8750.0"]);
    assert!(run("report -", boot.text()).out.contains("Given up after 8.800 s: unit a.service\n    /bin/cat[10]"));
}

#[test]
fn a_stop_that_timed_out_is_not_charged_to_a_process_whose_exit_went_unrecorded() {
    let mut boot = systemd();
    boot.command(150, 9, "a.scope", "/bin/gone").end_boot(200).shut_down(1000);
    boot.span(10, [1001, 1002], "stop comm=quick cgroup=/a.scope signal=15 sender=1");
    boot.span(11, [1001, 9001], "stop comm=mule cgroup=/a.scope signal=15 sender=1 ignored=1 killed=9000000000");
    boot.exit(9001, 11).fact(9002, "unit_failed", "a.scope", "result=timeout").job(
        "a.scope",
        "stop",
        [1003, 9003],
        "done",
    );
    boot.wait(1, [1003, 9000, 9000], "timer").at(9004, 1, "stage text=\"kernel stops\"");
    assert_eq!(waits(&boot, " --shutdown"), ["a.scope: ignored SIGTERM, and was killed after 7.999 s 7999.0?"]);
}
