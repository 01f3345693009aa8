//! Each rule has a case where it fires, and one where it must not.

use crate::common::{Boot, boot_with_program, run};
use crate::machine::{Op, Unit, boot};
use serde_json::Value;

fn list(options: &str, trace: &str) -> Vec<Value> {
    run(&format!("what-if {options}--json -"), trace).json().as_array().unwrap().clone()
}

/// Checks the rule's one row to a twentieth of a second, and returns all of its words.
fn fires(rule: &str, trace: &str, name: &str, ms: f64) -> String {
    let rows = list(if trace.contains("shutdown_start") { "--shutdown " } else { "" }, trace);
    let own: Vec<_> = rows.iter().filter(|row| row["advice"]["rule"] == rule).collect();
    assert!(own.len() == 1 && own[0]["name"] == name, "{rule}: {rows:?}");
    assert!((own[0]["ms"].as_f64().unwrap() - ms).abs() < 50.0, "{rule}: {rows:?}");
    let words = ["evidence", "how", "gives_up", "source"].map(|key| own[0]["advice"][key].as_str().unwrap());
    assert!(words.iter().all(|words| !words.is_empty()));
    words.join("\n")
}

fn is_silent(rule: &str, trace: &str) {
    let rows = list(if trace.contains("shutdown_start") { "--shutdown " } else { "" }, trace);
    assert!(rows.iter().all(|row| row["advice"]["rule"] != rule), "{rule}: {rows:?}");
}

/// A boot of units that each have a name, those that they come after, and what they do. They have threads 2 and on.
fn units(cpus: usize, all: &[(&str, &[usize], &[Op])]) -> String {
    let unit = |&(name, after, ops): &(&str, &[usize], &[Op])| Unit {
        name: name.into(),
        after: after.to_vec(),
        ops: ops.to_vec(),
        is_masked: false,
    };
    let last = unit(&("last.service", &Vec::from_iter(0..all.len()), &[]));
    boot(&all.iter().map(unit).chain([last]).collect::<Vec<_>>(), cpus).1
}

/// One that waits 3 s for a unit, beside another that takes `other` ms.
fn waiting_for(name: &str, other: u64) -> String {
    units(2, &[(name, &[], &[Op::Sleep(3000)]), ("other.service", &[], &[Op::Sleep(other)])])
}

/// Adds events, each as `MS TID KIND FIELDS`.
fn with(trace: &str, events: &[&str]) -> String {
    let line = |event: &&str| {
        let (time, rest) = event.split_once(' ').unwrap();
        format!("{time}000000 boot 0 {rest}\n")
    };
    trace.replace("\nend\n", &format!("\n{}end\n", events.iter().map(line).collect::<String>()))
}

fn pulling(trace: &str, unit: &str, fields: &str) -> String {
    trace.replace(&format!("order unit={unit} "), &format!("order unit={unit} {fields} "))
}

fn with_options(boot: &Boot, line: &str) -> String {
    boot.text().replacen("info ", &format!("info command_line=\"{line}\" "), 1)
}

#[test]
fn wait_online_is_masked_if_that_gains_and_its_puller_is_named_through_the_target() {
    let name = "NetworkManager-wait-online.service";
    let target = [
        "100 1 order unit=network-online.target wants=NetworkManager-wait-online.service",
        "3110 1 job_end unit=network-online.target action=start result=done",
    ];
    let trace = with(&pulling(&waiting_for(name, 1000), "other.service", "wants=network-online.target"), &target);
    let words = fires("wait-online", &trace, name, 2000.0);
    assert!(
        words.contains("pulled in by other.service") && words.contains(&format!("`systemctl mask {name}`")),
        "{words}"
    );
    is_silent("wait-online", &waiting_for(name, 4000));
}

#[test]
fn udev_settle_is_masked_only_after_what_requires_it_is_changed() {
    let name = "systemd-udev-settle.service";
    let trace = pulling(&waiting_for(name, 500), "other.service", &format!("needs={name}"));
    assert!(fires("udev-settle", &trace, name, 2500.0).contains("out of Requires= in other.service"));
    is_silent("udev-settle", &waiting_for("systemd-udev-trigger.service", 500));
}

#[test]
fn only_a_known_optional_service_that_nothing_needs_is_masked() {
    let trace = waiting_for("ModemManager.service", 500);
    assert!(fires("optional-service", &trace, "ModemManager.service", 2500.0).contains("broadband"));
    is_silent("optional-service", &pulling(&trace, "other.service", "needs=ModemManager.service"));
    is_silent("optional-service", &waiting_for("vendor-agent.service", 500));
}

fn timed_out(name: &str) -> String {
    waiting_for(name, 500)
        .replace(&format!("{name} action=start result=done"), &format!("{name} action=start result=timeout"))
}

#[test]
fn a_job_that_timed_out_is_told_from_one_that_was_slow_and_its_name_is_quoted() {
    let words = fires("job-timeout", &timed_out("x@$(reboot);.service"), "x@$(reboot);.service", 2500.0);
    assert!(words.contains("`systemctl edit 'x@$(reboot);.service'`") && words.contains("TimeoutStartSec="), "{words}");
    assert!(fires("job-timeout", &timed_out("-H.service"), "-H.service", 2500.0).contains("edit -- -H.service"));
    is_silent("job-timeout", &waiting_for("slow.service", 500));
}

#[test]
fn a_security_feature_or_a_check_of_a_file_system_has_a_cost_and_never_any_advice() {
    for name in
        ["apparmor.service", "systemd-fsck@dev-sda1.service", "nftables.service", "systemd-cryptsetup@a.service"]
    {
        let rows = list("", &with(&timed_out(name), &["103 2 asleep on=sleep"]));
        assert!(rows.iter().all(|row| row["advice"].is_null()), "{rows:?}");
        assert!(rows[0]["name"] == name && rows[0]["ms"].as_f64().unwrap() > 2400.0, "{rows:?}");
    }
}

#[test]
fn a_device_that_never_came_is_told_from_one_that_came_late() {
    let trace = |result: &str, cause| {
        let mut boot = Boot::new();
        boot.at(100, 1, "units_loaded initrd=0").wait(1, [110, 9000, 9000], cause);
        boot.at(9001, 1, &format!("job_end unit=dev-sdb1.device action=start result={result}"));
        boot.spawn(9005, 1, 9, "/bin/last").at(9005, 9, "cgroup path=/last.service").wait(1, [9007, 9009, 9009], "9");
        boot.at(9006, 1, "job_start unit=last.service action=start").at(
            100,
            1,
            "order unit=last.service after=dev-sdb1.device",
        );
        boot.at(9010, 9, "phase name=run").end_boot(9010).text()
    };
    assert!(fires("device-timeout", &trace("timeout", "timer"), "/dev/sdb1", 8900.0).contains("nofail"));
    is_silent("device-timeout", &trace("done", "irq"));
}

#[test]
fn two_restarts_are_a_loop_and_one_is_not() {
    let (trace, restart) =
        (waiting_for("flaky.service", 500), |time| format!("{time} 1 unit_restart unit=flaky.service"));
    let words = fires("restart-loop", &with(&trace, &[&restart(1000), &restart(2000)]), "flaky.service", 2500.0);
    assert!(words.contains("restarted 2 times"), "{words}");
    is_silent("restart-loop", &with(&trace, &[&restart(1000)]));
}

#[test]
fn a_stop_that_ran_into_sigkill_is_told_from_one_that_was_slow() {
    let trace = |killed: u64| {
        let mut boot = Boot::new();
        boot.spawn(110, 1, 9, "/bin/deaf").wait(9, [111, 120, 120], "timer").end_boot(200).shut_down(1000);
        boot.span(9, [1010, 6011], &format!("stop comm=deaf signal=15 sender=1 ignored=1 killed={killed}000000"));
        boot.wait(1, [1011, 6009, 6009], "timer").wait(9, [1000, 6010, 6010], "1").exit(6011, 9);
        boot.wait(1, [6010, 6011, 6011], "9").at(6100, 1, "stage text=\"kernel stops\"").text()
    };
    assert!(fires("ignored-sigterm", &trace(6010), "/bin/deaf", 5000.0).contains("exit on SIGTERM"));
    is_silent("ignored-sigterm", &trace(0));
}

/// init waits for a script that sleeps so long each time, from 200.
fn sleeping(lengths: &[u64], more: impl FnOnce(&mut Boot)) -> String {
    let (mut boot, mut time) = (Boot::new(), 200);
    boot.spawn(110, 1, 10, "/bin/script");
    for length in lengths {
        boot.at(time, 10, "asleep on=sleep").wait(10, [time, time + length, time + length], "timer");
        time += length + 2;
    }
    more(&mut boot);
    boot.exit(time, 10).wait(1, [111, time, time], "10").end_boot(time + 5).text()
}

#[test]
fn a_sleep_is_told_from_a_wait_for_a_disk() {
    assert!(fires("fixed-sleep", &sleeping(&[2000], |_| ()), "/bin/script", 2000.0).contains("slept for 2.000 s"));
    is_silent("fixed-sleep", &boot_with_program(2000).text());
    is_silent("poll", &sleeping(&[2000], |_| ()));
}

#[test]
fn a_poll_loses_only_the_time_since_its_file_came_and_ends_sooner_if_that_does() {
    let trace = sleeping(&[1000; 4], |boot| {
        boot.spawn(105, 1, 20, "/bin/provider").span(20, [106, 3500], "probe driver=d device=x");
        boot.wait(20, [107, 3499, 3499], "timer").at(3500, 20, "made key=7").exit(3501, 20);
        (0..4).for_each(|round| _ = boot.at(199 + round * 1002, 10, "lookup path=/dev/x found=0 key=7"));
        boot.at(4207, 10, "lookup path=/dev/x found=1 key=7");
    });
    assert!(fires("poll", &trace, "/bin/script", 706.0).contains("saw /dev/x 706 ms after it came"));
    assert!(list("--instant d ", &trace)[0]["ms"].as_f64().unwrap() > 3000.0);
    is_silent("fixed-sleep", &trace);
}

/// A daemon that spins from its start to 3000 ms, beside a unit that needs 1 s of CPU.
fn with_hog(name: &str, cpus: usize) -> String {
    let trace = units(cpus, &[(name, &[], &[Op::Run(1500)]), ("work.service", &[], &[Op::Run(1000), Op::Sleep(1000)])]);
    let ended = format!("job_end unit={name}");
    let trace: String = trace.split_inclusive('\n').filter(|line| !line.contains(&ended)).collect();
    let samples: Vec<_> =
        (1..15).map(|index| format!("{} 2 sample ns=100000000 doing=user", 100 + index * 100)).collect();
    let ended = format!("103 1 {ended} action=start result=done");
    with(&trace, &samples.iter().chain([&ended]).map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn a_hog_is_held_back_only_if_others_lacked_a_cpu_and_it_is_no_part_of_the_system() {
    assert!(
        fires("cpu-hog", &with_hog("indexer.service", 1), "indexer.service", 1000.0).contains("StartupCPUWeight=1")
    );
    is_silent("cpu-hog", &with_hog("indexer.service", 2));
    is_silent("cpu-hog", &with_hog("systemd-udevd.service", 1));
}

#[test]
fn the_console_is_blamed_for_time_in_printk_alone_and_quiet_is_not_advised_twice() {
    let trace = |function: &str, options| {
        let mut boot = Boot::new();
        let sample = format!("sample ns=100000000 doing=kernel function={function} function_ns=100000000");
        (2..8).for_each(|index| _ = boot.at(index * 100, 1, &sample));
        with_options(boot.wait(1, [900, 910, 910], "io").end_boot(1000), options)
    };
    assert!(fires("slow-console", &trace("console_unlock", "ro"), "the console", 600.0).contains("Add `quiet`"));
    assert!(fires("slow-console", &trace("console_unlock", "quiet"), "the console", 600.0).contains("loglevel=3"));
    is_silent("slow-console", &trace("clear_page", "ro"));
}

#[test]
fn an_order_is_questioned_only_between_daemons_with_no_other_tie() {
    let trace = units(2, &[("db.service", &[], &[Op::Sleep(2000)]), ("web.service", &[0], &[Op::Sleep(1000)])]);
    let command = pulling(&trace, "last.service", "wants=\"db.service web.service\"");
    let daemon = with(&command, &["103 50 fork comm=db pid=50 parent=2"]);
    assert!(fires("ordering", &daemon, "web.service after db.service", 1000.0).contains("edit --full web.service"));
    is_silent("ordering", &command);
    is_silent("ordering", &pulling(&daemon, "web.service", "needs=db.service"));
    is_silent("ordering", &daemon.replace("db.service", "firewalld.service"));
    is_silent("ordering", &with(&daemon, &["2500 50 wait asleep_ns=1000000 queued_ns=0 cause=task by=3"]));
}

/// init is in these spans, the first outermost, and asleep for 800 ms in the last.
fn in_spans(spans: &[&str]) -> String {
    let mut boot = Boot::new();
    (0..).zip(spans).for_each(|(depth, span)| _ = boot.span(1, [190 + depth, 1010 - depth], span));
    boot.wait(1, [200, 1000, 1000], "!timer").end_boot(1500).text()
}

#[test]
fn a_probe_in_line_is_made_asynchronous_and_one_that_is_already_is_left_alone() {
    let probe = "probe driver=slowbus device=a result=0";
    let built_in = fires("slow-probe", &in_spans(&["initcall function=f", probe]), "slowbus", 820.0);
    assert!(built_in.contains("`driver_async_probe=slowbus`") && built_in.contains("as a module"), "{built_in}");
    assert!(
        fires("slow-probe", &in_spans(&["initcall module=m function=f", probe]), "slowbus", 820.0)
            .contains("`m.async_probe=1`")
    );
    is_silent("slow-probe", &in_spans(&[probe]));
    is_silent("slow-probe", &in_spans(&["initcall function=f", "probe driver=\"a init=/x\" device=a result=0"]));
}

#[test]
fn a_driver_is_left_out_only_if_it_has_no_device_at_all() {
    let spans = ["initcall function=floppy_init", "probe driver=floppy device=a result=-19"];
    assert!(fires("no-device", &in_spans(&spans), "floppy", 820.0).contains("`initcall_blacklist=floppy_init`"));
    assert!(
        fires("no-device", &in_spans(&["initcall module=m function=f result=-19"]), "m", 820.0)
            .contains("`module_blacklist=m`")
    );
    is_silent("no-device", &with(&in_spans(&spans), &["1200 1 probe driver=floppy device=b result=0 ns=1000"]));
    is_silent("no-device", &in_spans(&[spans[0], "probe driver=floppy device=a result=-5"]));
}

#[test]
fn firmware_that_is_missing_is_told_from_firmware_that_is_large() {
    let words = fires("missing-firmware", &in_spans(&["firmware device=w file=a.bin result=-110"]), "a.bin (w)", 820.0);
    assert!(words.contains("/lib/firmware"));
    is_silent("missing-firmware", &in_spans(&["firmware device=w file=a.bin result=0"]));
}

#[test]
fn the_deferred_probe_time_out_is_told_from_other_delayed_work() {
    let trace = |function: &str| {
        let mut boot = Boot::new();
        boot.kthread(5, "kworker/0:1").at(100, 0, &format!("symbol id=1 name={function}")).wait(
            5,
            [100, 5150, 5150],
            "timer",
        );
        boot.span(5, [5150, 5160], "work function=1 cause=task by=1 pending_ns=0 delay_ns=5000000000");
        boot.wait(1, [200, 5160, 5160], "5").end_boot(5200).text()
    };
    let name = "deferred_probe_timeout";
    assert!(
        fires("deferred-probe", &trace("deferred_probe_timeout_work_func"), name, 4960.0).contains("devices_deferred")
    );
    is_silent("deferred-probe", &trace("other_work"));
}

#[test]
fn the_self_tests_are_skipped_only_where_fips_mode_is_known_to_be_off() {
    let mut boot = Boot::new();
    boot.kthread(7, "cryptomgr_test").wait(7, [100, 100, 101], "timer").wait(7, [600, 600, 1090], "cpu").exit(1100, 7);
    boot.wait(1, [600, 600, 1100], "cpu").end_boot(1500);
    assert!(fires("crypto-self-tests", &with_options(&boot, "fips=0"), "cryptomgr_test", 500.0).contains("notests"));
    is_silent("crypto-self-tests", &with_options(&boot, "ro fips=1"));
    is_silent("crypto-self-tests", &boot.text());
}

#[test]
fn a_large_initramfs_is_seen_in_a_trace_and_in_a_plain_log() {
    assert!(
        fires("initramfs", &in_spans(&["initcall function=populate_rootfs"]), "the initramfs", 820.0)
            .contains("MODULES=dep")
    );
    let log = |line: &str| {
        format!(
            "[ 0.000000] Linux version 6.12\n[ 0.100000] {line}\n[ 2.100000] Freeing initrd memory: 90000K\n[ 2.200000] Run /init as init process\n"
        )
    };
    fires("initramfs", &log("Trying to unpack rootfs image as initramfs..."), "the initramfs", 2000.0);
    is_silent("initramfs", &in_spans(&["initcall function=other"]));
}

#[test]
fn a_generator_is_masked_unless_the_machine_needs_it() {
    let trace = |name: &str| {
        boot_with_program(700).text().replace("/bin/script", &format!("/lib/systemd/system-generators/{name}"))
    };
    let words = fires("generator", &trace("a b"), "/lib/systemd/system-generators/a b", 720.0);
    assert!(words.contains("'/etc/systemd/system-generators/a b'`"), "{words}");
    is_silent("generator", &trace("systemd-fstab-generator"));
    is_silent("generator", &trace("systemd-cryptsetup-generator"));
}

#[test]
fn a_slow_program_outside_units_has_its_cost() {
    let rows = list("", &boot_with_program(700).text().replace("/system.slice/a.service", "/"));
    assert_eq!(
        (&rows[0]["name"], &rows[0]["ms"], &rows[0]["advice"]),
        (&"/bin/script".into(), &720.0.into(), &Value::Null)
    );
}

#[test]
fn a_change_that_gains_only_after_another_is_listed_as_such_and_the_report_ends_with_the_best() {
    let trace =
        units(2, &[("cups.service", &[], &[Op::Sleep(3000)]), ("a-wait-online.service", &[], &[Op::Sleep(2000)])]);
    let rows = list("", &trace);
    let shown = |row: &Value| {
        format!("{} {:.0} {}", row["name"].as_str().unwrap(), row["ms"].as_f64().unwrap() / 1000.0, row["needs_others"])
    };
    assert_eq!(
        rows.iter().map(shown).collect::<Vec<_>>(),
        ["cups.service 1 false", "a-wait-online.service 2 true", "cups.service + a-wait-online.service 3 false"]
    );
    assert!(run("what-if -", &trace).out.contains("mask a-wait-online.service, once the above are made"));
    assert!(run("report -", &trace).out.ends_with("mask cups.service\n"));
    assert_eq!(run("report --json -", &trace).json()["changes"][0]["name"], "cups.service");
}
