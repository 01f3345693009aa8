//! Each long step says why it was long.

mod common;

use common::{Boot, run};

const MS: u64 = 1_000_000;

/// PID 1 waits for the process 10, of a.service, from 110 until the boot ends at 3000.
fn with_script() -> Boot {
    let mut boot = Boot::new();
    boot.spawn(110, 1, 10, "/bin/script").at(110, 10, "cgroup path=\"/system.slice/a.service\"");
    boot.wait(1, [110, 3000, 3000], "10").end_boot(3000);
    boot
}

/// The report once the script has exited with `status`, with each row on one line.
fn report(boot: &mut Boot, status: u32) -> String {
    boot.at(3000, 10, &format!("exit status={} cpu_ns={}", status << 8, 700 * MS));
    let text = run("report -", boot.text()).out;
    assert!(text.lines().all(|line| line.len() <= 100), "{text}");
    text.replace(&format!("\n{:19}", ""), " ")
}

#[track_caller]
fn assert_told(boot: &mut Boot, story: &str) {
    let text = report(boot, 0);
    assert!(text.contains(story), "no \"{story}\" in\n{text}");
}

/// A sample of CPU 0 every 10 ms.
fn samples(boot: &mut Boot, tid: u32, [start, end]: [u64; 2], what: &str) {
    for time in (start + 10..=end).step_by(10) {
        boot.at(time, tid, &format!("sample {what} ns={0} function_ns={0} cpu_ns={1}", 10 * MS, (time - start) * MS));
    }
}

#[test]
fn a_timer_is_a_sleep_or_a_time_out_on_something() {
    for (on, story) in [
        ("on=sleep", "]: slept"),
        ("on=socket object=\"udp 53\"", "timed out waiting for a DNS server (udp 53)"),
        ("on=socket object=\"tcp 443\"", "timed out waiting for the socket tcp 443"),
        ("on=socket object=\"unix /run/dbus/system_bus_socket\"", "timed out waiting for the system bus"),
        ("on=pipe", "timed out waiting for a pipe"),
        ("on=lock object=/run/a.lock", "timed out waiting for the lock on /run/a.lock"),
        ("on=terminal object=/dev/console", "timed out waiting for input on the console"),
        ("on=entropy", "timed out waiting for entropy"),
    ] {
        let mut boot = with_script();
        assert_told(boot.at(200, 10, &format!("asleep {on}")).wait(10, [200, 2900, 2900], "timer"), story);
    }
}

#[test]
fn a_link_is_blamed_only_for_a_wait_on_the_network_while_it_had_no_carrier() {
    let told = |on: &str, carrier_from: u64| {
        let mut boot = with_script();
        boot.at(150, 0, "link name=eth0 up=1 carrier=0").at(carrier_from, 0, "link name=eth0 up=1 carrier=1");
        report(boot.at(200, 10, &format!("asleep {on}")).wait(10, [200, 2900, 2900], "timer"), 0)
    };
    assert!(told("on=socket object=\"udp 67\"", 2800).contains("eth0 had no carrier until 2.800 s"));
    assert!(!told("on=socket object=\"udp 67\"", 400).contains("carrier"));
    assert!(!told("on=pipe", 2800).contains("carrier"));
}

#[test]
fn a_link_that_lost_its_carrier_is_not_said_never_to_have_had_one() {
    let mut boot = with_script();
    boot.at(120, 0, "link name=eth0 up=1 carrier=1").at(150, 0, "link name=eth0 up=1 carrier=0");
    boot.at(200, 10, "asleep on=socket object=\"udp 67\"").wait(10, [200, 2900, 2900], "timer");
    assert_told(&mut boot, "eth0 lost its carrier at 150");
}

#[test]
fn a_spare_link_is_not_blamed_while_another_has_a_carrier() {
    let is_blamed = |live: &str, program: &str| {
        let mut boot = with_script();
        boot.at(120, 10, &format!("exec path={program}")).at(150, 0, "link name=docker0 up=1 carrier=0");
        boot.at(150, 0, &format!("link name={live} up=1 carrier=1")).at(200, 10, "asleep on=socket object=\"udp 53\"");
        report(boot.wait(10, [200, 2900, 2900], "timer"), 0).contains("docker0 never had a carrier")
    };
    assert!(!is_blamed("eth0", "/bin/getent"));
    assert!(is_blamed("lo", "/bin/getent") && is_blamed("eth0", "/lib/systemd-networkd-wait-online"));
}

#[test]
fn queueing_on_an_idle_cpu_is_blamed_on_no_rival() {
    let mut boot = with_script();
    samples(boot.wait(10, [190, 200, 2900], "io"), 10, [110, 190], "doing=user");
    assert_told(&mut boot, "held back for 2.700 s while its CPU was idle");
}

/// Five sleeps of 500 ms, with a look for each of `paths` before each.
fn polling_for(paths: &[&str]) -> Boot {
    let mut boot = with_script();
    for start in (200..2700).step_by(510) {
        for (key, path) in paths.iter().enumerate() {
            boot.at(start - 1, 10, &format!("lookup path={path} found=0 key={key}"));
        }
        boot.at(start, 10, "asleep on=sleep").wait(10, [start, start + 500, start + 500], "timer");
    }
    boot
}

#[test]
fn a_poll_is_one_row_with_who_ended_it_and_the_time_that_was_lost() {
    let mut boot = polling_for(&["/run/other", "/run/up"]);
    boot.spawn(105, 1, 20, "/bin/server").at(2440, 20, "made key=1").at(2745, 10, "lookup path=/run/up found=1 key=1");
    let story = "polled 5 times for /run/up every 500 ms; /bin/server made it at 2.440 s, 300 ms before the next poll";
    assert_told(&mut boot, story);
}

#[test]
fn a_file_that_is_made_after_a_poll_gave_up_did_not_end_it() {
    let mut boot = polling_for(&["/run/other", "/dev/md0"]);
    boot.spawn(105, 1, 20, "/bin/server").at(2900, 20, "made key=0");
    assert_told(&mut boot, "polled 5 times for /dev/md0 every 500 ms; it never came");
}

#[test]
fn a_loop_that_goes_through_a_list_of_files_is_no_poll() {
    for found in [0, 1] {
        let mut boot = polling_for(&[]);
        for time in (199..2700).step_by(510) {
            boot.at(time, 10, &format!("lookup path=/sys/{time}/control found={found} key=1"));
        }
        assert_told(&mut boot, "slept 5 sleeps of 500 ms");
    }
}

#[test]
fn queueing_names_a_rival_that_was_there_before_the_module_and_never_exits() {
    let mut boot = with_script();
    boot.kthread(5, "cryptomgr_test").wait(10, [120, 200, 2900], "io");
    samples(&mut boot, 5, [200, 2900], "doing=kernel");
    assert_told(&mut boot, "behind cryptomgr_test 2.700 s");
}

#[test]
fn a_run_is_split_into_user_and_kernel_time_with_what_dominates() {
    for (what, story) in [
        ("doing=write function=console_unlock", "printing to the console"),
        ("doing=module function=lzma_main", "decompressing"),
        ("doing=read function=wait_for_random_bytes", "gathering entropy"),
        ("doing=module", "loading modules"),
        ("doing=fault", "in page faults"),
        ("doing=fault function=...", "in page faults"),
        ("doing=kernel function=spin", "in spin"),
    ] {
        let mut boot = with_script();
        samples(&mut boot, 10, [110, 1000], "doing=user");
        samples(&mut boot, 10, [1000, 3000], what);
        assert_told(&mut boot, &format!("user 893 ms, kernel 1.997 s (1.997 s {story})"));
    }
}

#[test]
fn io_names_its_disk_its_amount_and_the_other_users() {
    let mut boot = with_script();
    boot.spawn(105, 1, 20, "/bin/backup").at(150, 0, "disk name=sda1 file_system=xfs id=3");
    boot.at(199, 10, "io disk=3 write=0 bytes=8192").at(500, 20, "io disk=3 write=1 bytes=1048576");
    let text = report(boot.wait(10, [200, 2900, 2900], "!io"), 0);
    assert!(text.contains("waited for I/O reading 8 KiB from sda1 (xfs), also used by backup 1"), "{text}");
}

#[test]
fn a_report_gives_up_only_its_small_steps_to_fit_the_screen() {
    let shown = |lengths: &[u64]| {
        let (mut boot, mut start) = (Boot::new(), 110);
        for (pid, length) in (10..).zip(lengths) {
            let end = start + length;
            boot.spawn(start, 1, pid, &format!("/bin/step-{pid}")).wait(1, [start, end, end], &pid.to_string());
            boot.at(start, pid, &format!("asleep on=socket object=\"unix /run/{}\"", "x".repeat(70)));
            boot.wait(pid, [start, end, end], "timer").at(end, pid, "exit status=256");
            start = end;
        }
        let text = run("report -", boot.end_boot(start).text()).out;
        (text.matches("timed out").count(), text.lines().count() <= 24)
    };
    assert_eq!(shown(&[9000, 500, 500, 500, 500, 500, 500, 500]), (5, true));
    assert_eq!(shown(&[500; 8]), (8, false));
}

#[test]
fn a_program_that_held_the_path_up_and_failed_is_a_problem() {
    let waiting = || {
        let mut boot = with_script();
        boot.wait(10, [200, 2900, 2900], "io");
        boot
    };
    assert!(
        report(&mut waiting(), 7).split_once("Problems:").unwrap().1.contains("/bin/script [a.service]: exit status 7")
    );
    assert!(!report(&mut waiting(), 0).contains("Problems"));
}

#[test]
fn the_load_and_each_units_cpu_time_are_in_the_report_and_in_each_export() {
    let mut boot = with_script();
    samples(&mut boot, 10, [200, 700], "doing=user");
    samples(&mut boot, 10, [700, 900], "doing=fault");
    boot.at(150, 0, "disk name=sda file_system=ext4 id=1").at(950, 10, "io disk=1 write=1 bytes=4096");
    report(boot.at(990, 0, &format!("io_done disk=1 ns={}", 40 * MS)).wait(10, [950, 990, 990], "!io"), 0);
    let output = |arguments: &str| run(&format!("{arguments} -"), boot.text());

    let load = &output("report --json").json()["boot"]["load"];
    let sum =
        |values: &serde_json::Value| values.as_array().unwrap().iter().map(|ms| ms.as_f64().unwrap()).sum::<f64>();
    let disk = &load["disks"][0];
    assert_eq!(
        [&load["user_ms"], &load["kernel_ms"], &disk["written_bytes"], &disk["busy_ms"]].map(sum),
        [500.0, 200.0, 4096.0, 40.0]
    );
    assert_eq!(load["units"], serde_json::json!([{"name": "a.service", "cpu_ms": 700.0}]));
    assert_eq!(&output("export --format json").json()["load"]["boot"], load);
    assert!(
        output("export --format csv")
            .out
            .lines()
            .any(|row| row.contains(r#""unit","a.service""#) && row.ends_with(",700.000"))
    );
    let perfetto = output("export --format perfetto").out;
    assert!(["CPUs in user space", "sda busy, %", "\"cpu_ms\":700"].iter().all(|part| perfetto.contains(part)));
}

#[test]
fn a_thread_that_went_on_to_a_later_stage_is_not_still_in_its_wait() {
    let path = |stage: u64| {
        let mut boot = Boot::new();
        boot.end_boot(200).shut_down(1000).wait(1, [1010, 1020, 1020], "timer");
        boot.at(1100, 1, "asleep on=mutex site=arming uninterruptible=1").at(stage, 1, "stage text=reboot");
        boot.span(1, [1300, 5000], "device driver=d device=a unfinished=1").at(5000, 0, "stall age_ns=1");
        common::run("critical-path --shutdown -", boot.text()).out
    };
    assert!(path(1050).contains("arming") && !path(1200).contains("arming"), "{}{}", path(1050), path(1200));
}
