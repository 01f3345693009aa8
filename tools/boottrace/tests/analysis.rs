//! The critical path and blame, on boots whose answers are known.

mod common;
use common::{Boot, DEBIAN, boot_with_program, rows, run};

const EARLY: &str = "boot, before boottrace loaded: untraced 100";

fn path(boot: &Boot) -> Vec<String> {
    rows("critical-path", boot.text(), &["state"])
}

#[test]
fn the_path_follows_wake_ups_and_forks_and_passes_over_a_bystander() {
    let mut boot = Boot::new();
    boot.spawn(110, 1, 10, "/bin/needed")
        .spawn(110, 1, 20, "/bin/bystander")
        .wait(20, [110, 880, 880], "timer")
        .exit(890, 20);
    boot.spawn(120, 10, 11, "/bin/sleep")
        .wait(11, [120, 900, 905], "timer")
        .exit(905, 11)
        .wait(10, [120, 905, 905], "11")
        .exit(910, 10);
    // init was last woken by the bystander, just before what it really waited for.
    boot.wait(1, [110, 890, 890], "20").wait(1, [895, 910, 910], "10").end_boot(1000);
    let sleep = "sleep in /bin/needed";
    assert_eq!(
        path(&boot),
        [
            EARLY,
            "/sbin/init: ran 100",
            "/bin/needed: ran 15",
            &format!("{sleep}: waited 780"),
            &format!("{sleep}: queued 5")
        ]
    );
    assert_eq!(
        rows("blame", boot.text(), &["critical", "self_ms"])[..3],
        ["/bin/needed: true 15.0 800", &format!("{sleep}: true 785.0 785"), "/bin/bystander: false 780.0 780"]
    );
}

#[test]
fn the_path_returns_from_a_kernel_thread_to_the_one_that_waited() {
    let mut boot = Boot::new();
    boot.kthread(5, "worker")
        .wait(5, [100, 450, 450], "timer")
        .wait(1, [100, 300, 300], "io")
        .wait(1, [400, 500, 500], "!5")
        .end_boot(500);
    assert_eq!(
        path(&boot),
        [EARLY, "/sbin/init: waited 200", "/sbin/init: ran 100", "worker: waited 50", "worker: ran 50"]
    );
}

#[test]
fn a_topic_leads_to_the_thread_that_released_it() {
    let mut boot = Boot::new();
    boot.kthread(5, "holder").at(200, 1, "await topic=\"root\"").wait(1, [200, 610, 610], "timer").at(
        610,
        1,
        "unwait topic=\"root\"",
    );
    boot.at(150, 5, "enter name=\"scan\"")
        .at(600, 5, "leave name=\"scan\"")
        .at(600, 5, "release topic=\"root\"")
        .end_boot(610);
    assert_eq!(path(&boot), [EARLY, "/sbin/init: ran 100", "scan: ran 400", "/sbin/init: waited 10"]);
}

#[test]
fn a_wait_with_no_cause_and_lost_waits_are_unexplained() {
    let mut boot = Boot::new();
    boot.wait(1, [200, 500, 500], "interrupt").end_boot(900);
    assert_eq!(path(&boot), [EARLY, "/sbin/init: ran 500", "/sbin/init: unexplained 300"]);
    let lossy = boot.text().replacen("dropped=0", "dropped=5", 1);
    assert_eq!(
        rows("critical-path", &lossy, &["state"]),
        [EARLY, "/sbin/init: ran 100", "/sbin/init: unexplained 300", "unexplained: unexplained 400"]
    );
    assert!(run("critical-path -", &lossy).out.contains("Lost: 5 waits were dropped"));
}

#[test]
fn the_path_can_end_at_a_marker_or_a_span() {
    let text = boot_with_program(500).mark(115, 10, "early").text();
    assert_eq!(rows("critical-path --to early", &text, &[])[1..], ["/sbin/init: 10", "/bin/script: 5"]);
    assert_eq!(
        rows("critical-path --to a.service", &text, &[])[1..],
        ["/sbin/init: 10", "/bin/script: 20", "/bin/slow: 500"]
    );
    assert!(run("critical-path --to nothing -", &text).refusal().contains("no marker or span"));
}

#[test]
fn a_daemon_is_not_slow_and_a_reused_pid_is_two_processes() {
    let mut boot = Boot::new();
    boot.spawn(110, 1, 9, "/bin/daemon")
        .spawn(120, 1, 10, "/bin/a")
        .exit(150, 10)
        .spawn(200, 1, 10, "/bin/b")
        .exit(270, 10)
        .end_boot(5000);
    assert_eq!(rows("blame -k process", boot.text(), &["pid"]), ["/bin/b: 10 70", "/bin/a: 10 30"]);
}

#[test]
fn markers_pair_up_by_process_and_then_by_name() {
    let mut boot = Boot::new();
    boot.mark(110, 7, "fsck start").mark(120, 8, "fsck start").mark(150, 7, "fsck done").mark(400, 9, "fsck done");
    boot.mark(410, 9, "stray done").mark(450, 9, "net start").end_boot(500);
    assert_eq!(
        rows("blame -k marker", boot.text(), &["unfinished"]),
        ["fsck: false 280", "net: true 50", "fsck: false 40"]
    );
}

#[test]
fn a_unit_that_is_killed_is_told_apart_from_the_one_queued_behind_it() {
    let mut boot = Boot::new();
    boot.end_boot(200).shut_down(1000).wait(1, [1000, 6000, 6000], "timer").wait(1, [6000, 6010, 6010], "30").wait(
        1,
        [6020, 6100, 6100],
        "31",
    );
    boot.span(
        30,
        [1000, 6010],
        "stop comm=\"mule\" cgroup=\"/a.service\" signal=15 sender=1 ignored=1 killed=6000000000",
    );
    boot.span(31, [6020, 6100], "stop comm=\"lamb\" cgroup=\"/b.service\" signal=15 sender=1 ignored=0 killed=0");
    boot.at(6100, 1, "stage text=\"kernel stops\"");
    let text = boot.text();
    assert_eq!(
        rows("blame --shutdown -k unit", &text, &["queued_ms", "behind"]),
        ["a.service: 0.0 null 5010", "b.service: 5020.0 a.service 80"]
    );
    assert_eq!(
        rows("critical-path --shutdown", &text, &["on"])[0],
        "mule: ignored SIGTERM, and was killed after 5.000 s 5000"
    );
}

#[test]
fn the_steps_of_a_real_boot_add_up() {
    let total = run("report --json -", DEBIAN).json()["boot"]["ms"].as_f64().unwrap();
    let steps = run("critical-path --steps --json -", DEBIAN).json();
    let end = steps.as_array().unwrap().iter().fold(0.0, |end, step| {
        assert!((step["start_ms"].as_f64().unwrap() - end).abs() < 1e-6);
        end + step["ms"].as_f64().unwrap()
    });
    assert!((end - total).abs() < 1e-6 && total > 1000.0);
}

#[test]
fn no_damage_to_a_real_trace_makes_an_analysis_panic_or_lose_its_sum() {
    use boottrace::analysis::{blame, critical_path::CriticalPath};
    use boottrace::render::{chart::Page, export::perfetto};
    use boottrace::{import, timeline::Timeline, trace::Phase};
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let mut lines: Vec<Vec<String>> =
            DEBIAN.lines().map(|line| line.split_inclusive([' ', '=']).map(str::to_owned).collect()).collect();
        for _ in 0..300 {
            let (line, donor) = (random.usize(1..lines.len()), random.usize(1..lines.len()));
            let place = random.usize(..lines[line].len());
            let other = lines[donor].get(place).cloned().unwrap_or_default();
            lines[line][place] = [other, "1 ".into(), "0 ".into(), format!("{} ", random.u64(..) >> random.u32(..64))]
                [random.usize(..4)]
            .clone();
        }
        let timeline =
            Timeline::new(&import::parse(lines.iter().map(|line| line.concat() + "\n").collect(), None).unwrap())
                .unwrap();
        let path = CriticalPath::of(&timeline, Phase::Boot).unwrap();
        assert_eq!(path.steps.iter().map(|step| step.length).sum::<u64>(), path.end - path.start);
        assert!(blame::rows(&timeline, Phase::Boot, &path).iter().all(|row| row.own <= row.length));
        Page::new(&timeline, false, boottrace::advice::list).unwrap();
        perfetto::write(&mut std::io::sink(), &timeline).unwrap();
    }
}

/// A shutdown in which a stop command takes 300 ms, and after which init starts again.
fn soft_rebooted() -> Boot {
    let mut boot = common::boot_with_program(50);
    boot.shut_down(1000).spawn(1010, 1, 20, "/bin/stop").wait(20, [1010, 1310, 1310], "timer").exit(1310, 20);
    boot.wait(1, [1010, 1310, 1310], "20").at(1320, 1, "init_exec process=\"kernel\" path=\"/sbin/init\"");
    boot.spawn(1330, 1, 21, "/bin/daemon").resume(1400);
    boot
}

#[test]
fn a_soft_reboot_has_its_own_section_and_is_not_how_the_boot_ended() {
    let report = run("--json -", soft_rebooted().text()).json();
    assert_eq!((&report["soft_reboot"], &report["shutdown"]["ms"]), (&true.into(), &400.0.into()));
    assert_eq!(report["shutdown"]["slowest"][0]["name"], "/bin/stop");
    assert!(report["ending"].is_null());
}

#[test]
fn a_soft_reboot_stays_out_of_the_shutdown_that_follows() {
    let parse = |boot: &Boot| boottrace::import::parse(boot.text(), None).unwrap();
    let mut last = common::boot_with_program(50);
    last.shut_down(9000).spawn(9010, 1, 30, "/bin/last").exit(9100, 30).at(9200, 1, "stage text=\"kernel stops\"");
    let mut later = parse(&last);
    later.set_info(boottrace::trace::Info::Now, 9_200_000_000u64);
    let mut merged = Vec::new();
    parse(&soft_rebooted()).merged_with(later).write(&mut merged).unwrap();
    assert_eq!(rows("blame --shutdown --kind process", &merged, &[]), ["/bin/last: 90"]);
    assert!(String::from_utf8(merged).unwrap().contains("/bin/stop"));
}
