//! The logs that people already have.

mod common;
use common::{rows, run};

/// Each line with its time in microseconds. There are 3 s of silence, and an initcall of 2 s.
const BOOT: [(u64, &str); 7] = [
    (0, "Linux version 6.12.0 (someone) #1 SMP"),
    (0, "calling  slow_init+0x0/0x40 @ 1"),
    (2_000_000, "initcall slow_init+0x0/0x40 returned 0 after 2000000 usecs"),
    (2_000_000, "Waiting for root device /dev/sda2..."),
    (5_000_000, "sda: sda1 sda2"),
    (5_000_000, "Run /sbin/init as init process"),
    (9_000_000, "eth0: link is up"),
];
const ANSWER: [&str; 2] =
    ["Waiting for root device /dev/sda2... … sda: sda1 sda2: gap 3000", "slow_init: initcall 2000"];

type Spelling = fn(u64, &str) -> String;

fn stamp(micros: u64) -> String {
    format!("[{:5}.{:06}]", micros / 1_000_000, micros % 1_000_000)
}

/// From just before midnight.
fn clock(micros: u64) -> String {
    let second = (86_397 + micros / 1_000_000) % 86_400;
    format!("{:02}:{:02}:{:02}.{:06}", second / 3600, second / 60 % 60, second % 60, micros % 1_000_000)
}

fn fields(micros: u64, text: &str) -> [(&'static str, String); 5] {
    [
        ("__CURSOR", "s=0".into()),
        ("__MONOTONIC_TIMESTAMP", (micros + 9_000_000).to_string()),
        ("_SOURCE_BOOTTIME_TIMESTAMP", micros.to_string()),
        ("_TRANSPORT", "kernel".into()),
        ("MESSAGE", text.into()),
    ]
}

/// Those that keep microseconds.
const EXACT: [Spelling; 13] = [
    |micros, text| format!("{} {text}", stamp(micros)),
    |micros, text| format!("<6>{}[    T1] {text}", stamp(micros)),
    |micros, text| format!("kern  :info  : {} {text}", stamp(micros)),
    |micros, text| format!("{} <0>.(0)[1:swapper/0]{text}", stamp(micros)),
    |micros, text| format!("{}  [0:  swapper/0:    1] {text}", stamp(micros)),
    |micros, text| format!("6,1,{micros},-;{text}"),
    |micros, text| format!("Jan  2 10:00:00 host kernel: {} {text}", stamp(micros)),
    |micros, text| format!("{} host kernel: {text}", stamp(micros)),
    |micros, text| format!("{} {} {text}", stamp(micros + 7_000_000), stamp(micros)),
    |micros, text| format!("2024-01-02T{}+01:00 {text}", clock(micros).replace('.', ",")),
    |micros, text| {
        format!(r#"- {{"dt": "2024-01-02T10:00:00.0", "lvl": "target", "msg": "{} {text}"}}"#, stamp(micros))
    },
    |micros, text| serde_json::Value::from_iter(fields(micros, text)).to_string(),
    |micros, text| fields(micros, text).map(|(name, value)| format!("{name}={value}\n")).concat(),
];
const COARSE: [Spelling; 2] = [
    |micros, text| format!("[Tue Jan  2 {} 2024] {text}", &clock(micros)[..8]),
    |micros, text| format!("01-02 {}     0     0 I         : {text}", &clock(micros)[..12]),
];

fn spelled<T: AsRef<str>>(lines: &[(u64, T)], spelling: Spelling) -> String {
    lines.iter().map(|(micros, text)| spelling(*micros, text.as_ref()) + "\n").collect()
}

fn dmesg(lines: &[(u64, &str)]) -> String {
    spelled(lines, EXACT[0])
}

/// The report, unwrapped.
fn report(log: impl AsRef<[u8]>) -> String {
    let done = run("report -", log);
    (done.out + &done.errors).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn says(log: impl AsRef<[u8]>, parts: &[&str]) {
    let report = report(log);
    parts.iter().for_each(|part| assert!(report.contains(part), "no `{part}` in: {report}"));
}

fn as_people_save_it(clean: &str) -> [String; 4] {
    [
        clean.into(),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("root@host:~# cat log\n{clean}root@host:~# "),
    ]
}

#[test]
fn every_spelling_of_a_kernel_log_gives_one_answer() {
    for log in EXACT.into_iter().chain(COARSE).flat_map(|spelling| as_people_save_it(&spelled(&BOOT, spelling))) {
        assert_eq!(rows("blame", &log, &["kind"]), ANSWER, "{log}");
        says(&log, &["Boot: 5.000 s, all kernel", ": waiting for the root device"]);
    }
    says(spelled(&BOOT, COARSE[0]), &["steps of 1.000 s"]);
}

#[test]
fn random_boots_have_their_own_initcalls_and_silences_in_every_exact_spelling() {
    for seed in 0..4 {
        let (mut random, mut time) = (fastrand::Rng::with_seed(seed), 0);
        let (mut lines, mut truth) = (vec![(0, BOOT[0].1.to_owned())], Vec::new());
        for index in 0..40 {
            let length = random.u64(60..900) * 1000 + 125;
            let (first, last, name) = match random.bool() {
                true => (
                    format!("calling  f{index}+0x0/0x4 @ 1"),
                    format!("initcall f{index}+0x0/0x4 returned 0 after 7 usecs"),
                    format!("f{index}"),
                ),
                false => {
                    (format!("before {index}"), format!("after {index}"), format!("before {index} … after {index}"))
                }
            };
            lines.extend([(time + 3, first), (time + 3 + length, last)]);
            truth.push(format!("{name}: {}", length as f64 / 1000.0));
            time += 3 + length;
        }
        lines.push((time, BOOT[5].1.to_owned()));
        truth.sort();
        for spelling in EXACT {
            let mut found = rows("blame", spelled(&lines, spelling), &[]);
            found.sort();
            assert_eq!(found, truth, "seed {seed}");
        }
    }
}

#[test]
fn an_initcall_has_the_time_between_its_lines_and_a_quirk_is_none() {
    let log = dmesg(&[
        BOOT[0],
        (10_000, "calling  slow_init+0x0/0x40 @ 1"),
        (20_000, "pci 0000:00:14.0: calling  quirk_handoff+0x0/0x6d0 @ 1"),
        (50_000, "pci 0000:00:14.0: quirk_handoff+0x0/0x6d0 took 30000 usecs"),
        (2_000_000, "calling  helper_init+0x0/0xff0 [helper] @ 271"),
        (2_001_000, "initcall helper_init+0x0/0xff0 [helper] returned 0 after 1000 usecs"),
        (2_010_000, "initcall slow_init+0x0/0x40 returned 0 after 10000 usecs"),
        (2_010_000, "calling  0xc0123456 @ 1"),
        (2_015_000, "initcall 0xc0123456 returned 0 after 5 msecs"),
        (2_020_000, "Freeing unused kernel memory: 1024K"),
        (900_000_000, "probe of 2-1:1.0 returned 0 after 1900000 usecs"),
    ]);
    let expected = [
        "slow_init: initcall 2000",
        "quirk_handoff (0000:00:14.0): quirk 30",
        "0xc0123456: initcall 5",
        "helper_init (helper): initcall 1",
    ];
    assert_eq!(rows("blame", &log, &["kind"]), expected);
    says(&log, &["Boot: 2.020 s, all kernel"]);
    assert!(!run("export -f json -", &log).out.contains("2-1:1.0"));
}

#[test]
fn many_initcalls_on_one_tick_leave_the_next_on_the_path() {
    let call = |name: &str, end| {
        [
            (10_000, format!("calling  {name}+0x0/0x4 @ 1")),
            (end, format!("initcall {name}+0x0/0x4 returned 0 after 0 usecs")),
        ]
    };
    let mut lines: Vec<_> =
        (0..200).flat_map(|index| call(&format!("tiny{index}"), 10_000)).chain(call("slow", 900_000)).collect();
    lines.insert(0, (0, BOOT[0].1.into()));
    lines.push((900_000, BOOT[5].1.into()));
    assert_eq!(rows("critical-path", spelled(&lines, EXACT[0]), &[])[1], "slow: 890");
}

#[test]
fn a_log_says_how_it_starts_and_ends() {
    let [oops, panic] =
        [(4_000_000, "Oops: 0002 [#1] SMP"), (4_100_000, "Kernel panic - not syncing: Attempted to kill init!")];
    let crash = dmesg(&[BOOT[0], BOOT[1], oops, panic, (4_500_000, "Rebooting in 5 seconds..")]);
    says(
        crash,
        &[
            "kernel panic 4.100 s into its boot",
            "In progress for 4.000 s: initcall slow_init",
            "At 4.000 s the kernel reported: Oops",
        ],
    );
    let hung = (120_000_000, "INFO: task swapper/0:1 blocked for more than 120 seconds.");
    says(
        dmesg(&[BOOT[0], BOOT[1], hung]),
        &["so far", "slow_init (unfinished)", "At 120.000 s the kernel reported: INFO: task"],
    );
    says(dmesg(&BOOT[..5]), &["No line says that init started"]);
    says(dmesg(&BOOT[3..]), &["the log lacks its first 2.000 s"]);
    says(
        dmesg(&[BOOT[0], BOOT[5], (25_000_000, "init: processing action (sys.boot_completed=1)")]),
        &["kernel 5.000 s + userspace 20.000 s"],
    );
}

#[test]
fn a_clock_that_would_mislead_is_refused_with_its_cause() {
    let relative = |more| format!("[Jan 2 10:00] {}\n[  +0.500000] a\n{more}[  +2.000000] {}\n", BOOT[0].1, BOOT[5].1);
    says(relative(""), &["Boot: 2.500 s"]);
    let late = spelled(&BOOT, |micros, text| format!("{} host kernel: {text}", stamp(8_000_000 + micros / 1000)));
    let running: Vec<_> = (0..20).map(|index| (90_000_000 + index * 1_000_000, "eth0: link is up")).collect();
    for (log, cause) in [
        (relative("[Jan 2 10:01] b\n"), "`dmesg -H` drops"),
        (late, "when the journal read each line"),
        (spelled(&BOOT, |_, text| format!("Jan 02 10:00:00 host kernel: {text}")), "when the journal read each line"),
        (spelled(&BOOT, |_, text| text.into()), "printk.time=1"),
        (dmesg(&running), "starts at 90.000 s, and has no sign of the boot"),
        (
            spelled(&JOURNAL, |micros, text| {
                format!("Jan 02 {} host systemd[1]: {text}", clock(micros * micros / 10_000))
            }),
            "the clock was set",
        ),
    ] {
        let done = run("report -", &log);
        assert!(done.refusal().contains(cause), "{cause}: {}", done.errors);
    }
}

const JOURNAL: [(u64, &str); 12] = [
    (3_000_000, "Starting quick.service - A quick job..."),
    (3_000_000, "Starting slow.service - A slow job..."),
    (4_000_000, "quick.service: Failed with result 'exit-code'."),
    (4_000_000, "Failed to start quick.service - A quick job."),
    (23_000_000, "Finished slow.service - A slow job."),
    (
        23_000_000,
        "Startup finished in 4.000s (firmware) + 2s (loader) + 3.000s (kernel) + 20.000s (userspace) = 29.000s.",
    ),
    (100_000_000, "Stopping other.service - Restarted by hand..."),
    (101_000_000, "Stopped other.service - Restarted by hand."),
    (500_000_000, "Stopping stuck.service - A stuck job..."),
    (590_000_000, "stuck.service: State 'stop-sigterm' timed out. Killing."),
    (590_000_000, "Stopped stuck.service - A stuck job."),
    (591_000_000, "Shutting down."),
];

#[test]
fn the_journal_gives_the_units_of_a_boot_and_of_its_shutdown_in_every_form() {
    let forms: [Spelling; 5] = [
        |micros, text| format!("{} host systemd[1]: {text}", stamp(micros)),
        |micros, text| format!("Jan 02 {} host systemd[1]: {text}", &clock(micros)[..8]),
        |micros, text| format!("2024-01-02T{}+00:00 host systemd[1]: {text}", clock(micros)),
        |micros, text| {
            format!(
                r#"{{"__MONOTONIC_TIMESTAMP":"{micros}","_PID":"1","SYSLOG_IDENTIFIER":"systemd","MESSAGE":"{text}"}}"#
            )
        },
        |micros, text| {
            format!("__CURSOR=s\n__MONOTONIC_TIMESTAMP={micros}\n_PID=1\nSYSLOG_IDENTIFIER=systemd\nMESSAGE={text}\n")
        },
    ];
    for log in forms.into_iter().flat_map(|form| as_people_save_it(&spelled(&JOURNAL, form))) {
        assert_eq!(
            rows("blame", &log, &["detail"]),
            ["slow.service: null 20000", "quick.service: failed (exit-code) 1000"],
            "{log}"
        );
        assert_eq!(rows("blame --shutdown", &log, &["detail"]), ["stuck.service: timed out 90000"]);
        assert_eq!(
            rows("critical-path", &log, &["guess"]),
            ["kernel, without detail: false 3000", "slow.service: true 20000"]
        );
        says(&log, &["firmware 4.000 s + loader 2.000 s; 29.000 s with the boot", "Shutdown: 91.000 s"]);
    }
}

#[test]
fn an_old_journal_has_descriptions_and_a_lost_end_is_no_hang() {
    let lines = [
        (3_000_000, "Starting Lost In The Handover..."),
        (3_000_000, "Starting A slow job..."),
        (9_000_000, "Started A slow job."),
        (9_000_000, "Startup finished in 3s (kernel) + 6s (userspace) = 9s."),
    ];
    let log = spelled(&lines, |micros, text| format!("{} host systemd[1]: {text}", stamp(micros)));
    assert_eq!(rows("blame", log, &[]), ["A slow job: 6000"]);
}

#[test]
fn a_capture_from_power_on_has_the_loader_and_the_time_to_the_prompt() {
    let lines = [
        (0, "U-Boot SPL 2024.01"),
        (100_000, "Hit any key to stop autoboot:  0"),
        (3_000_000, "Starting kernel ..."),
        (3_000_000, "[    0.000000] Linux version 6.12.0"),
        (5_000_000, "[    2.000000] Run /sbin/init as init process"),
        (9_000_000, "board login: "),
    ];
    let forms: [Spelling; 4] = [
        |micros, text| format!("[{:.6} 0.000001] {text}", micros as f64 / 1e6),
        // grabserial's clock starts again at the line that it matches.
        |micros, text| {
            format!(
                "[{:.6} 0.000001] {text}",
                (if text.contains(['[', '#']) || micros > 3_000_000 { micros - 3_000_000 } else { micros }) as f64
                    / 1e6
            )
        },
        |micros, text| format!("[2024-01-02 {}] {text}", &clock(micros)[..12]),
        |micros, text| format!("{} {text}", clock(micros)),
    ];
    for log in forms.into_iter().flat_map(|form| as_people_save_it(&spelled(&lines, form))) {
        says(
            &log,
            &[
                "loader 3.000 s",
                "9.000 s with the boot",
                "Boot: 6.000 s = kernel 2.000 s + userspace 4.000 s",
                "wait for a key (a guess)",
            ],
        );
    }
}

#[test]
fn a_loader_that_stamps_its_own_lines_is_timed_past_its_bare_banners() {
    let loader = "U-Boot SPL 2022.10\n[   0.100] DDR up\nU-Boot 2022.10\n[   0.300] loading\n[   2.300] loaded\nStarting kernel ...\n";
    let log = loader.to_owned() + &dmesg(&BOOT);
    says(&log, &["loader 2.200 s", "Boot: 5.000 s"]);
    assert!(rows("blame --kind gap", &log, &["kind"]).contains(&"loading … loaded: gap 2000".to_owned()));
}

const BLAME: &str = "1min 2.500s slow.service\n     300ms small.mount\n";
const CHAIN: &str = "graphical.target @9s\n└─late.service @7s +2s\n  └─early.service @1s +500ms\n";
const STAGES: &str = "Timer summary in microseconds (3 records):\n       Mark    Elapsed  Stage\n          0          0  reset\n    300,000    300,000  board_init_f\n  2,300,000  2,000,000  main_loop\n\nAccumulated time:\n                 9,000  dm_r\n";
const TSLOG: &str = "0xf0 1000000 ENTER mi_startup\n0xf0 2000000 ENTER SYSINIT slow\n0xf0 902000000 EXIT SYSINIT slow\n0xf0 1000000000 EXIT mi_startup\n";

#[test]
fn other_tools_reports_give_their_rows() {
    let tslog_with_speed = format!("machdep.tsc_freq: 2000000000\n{TSLOG}");
    for (view, clean, expected) in [
        ("blame", BLAME, &["slow.service: 62500", "small.mount: 300"][..]),
        (
            "critical-path",
            CHAIN,
            &[
                "systemd, before early.service: 1000",
                "early.service: 500",
                "systemd, before late.service: 5500",
                "late.service: 2000",
            ],
        ),
        ("critical-path", STAGES, &["reset … board_init_f: 300", "board_init_f … main_loop: 2000"]),
        ("blame", TSLOG, &["mi_startup: 999", "SYSINIT slow: 900"]),
        ("blame", &tslog_with_speed, &["mi_startup: 499.5", "SYSINIT slow: 450"]),
    ] {
        as_people_save_it(clean).iter().for_each(|text| assert_eq!(rows(view, text, &[]), expected, "{text}"));
    }
    says(BLAME, &["its length is not in this log"]);
    says(TSLOG, &["counts of cycles"]);
}

#[test]
fn random_lengths_come_back_from_each_tools_report() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        let ms = random.u64(1..400_000);
        let blame = format!("{}min {}.{:03}s a.service\n", ms / 60_000, ms / 1000 % 60, ms % 1000);
        let stages = format!("Timer summary in microseconds\n0 0 a\n{ms},000 {ms},000 b\n");
        let tslog = format!("0x1 5 ENTER a\n0x1 {} EXIT a\n", 5 + ms * 1_000_000);
        for (text, name) in [(blame, "a.service"), (stages, "a … b"), (tslog, "a")] {
            assert_eq!(rows("blame", text, &[]), [format!("{name}: {ms}")]);
        }
    }
}

#[test]
fn freebsds_deltas_are_its_path_and_its_console_dump_is_a_shutdown() {
    let table = |rows: [(u64, &str); 3]| {
        let rows =
            rows.map(|(ms, event)| format!("  0 {ms:10} {:10} {:24} {event:40} 1 0.00 0 0\n", 0, "init")).concat();
        format!("CPU      msecs      delta process event PID CPUtime IBlks OBlks\n{rows}Total measured time: 1 msecs\n")
    };
    let boot = table([(5000, "sysinit 0x1"), (8000, "sysinit 0x2"), (8500, "/etc/rc finished")]);
    assert_eq!(
        rows("critical-path", boot, &[]),
        ["sysinit 0x1 … sysinit 0x2: 3000", "sysinit 0x2 … /etc/rc finished: 500"]
    );
    let dump = table([
        (90_000, "single-user from multi-user"),
        (91_000, "shutdown pre sync complete"),
        (95_000, "shutdown post sync complete"),
    ]);
    says(&dump, &["Shutdown: 5.000 s"]);
    assert_eq!(rows("critical-path", dump, &[])[1], "shutdown pre sync complete … shutdown post sync complete: 4000");
}

#[test]
fn a_budget_never_passes_on_what_a_log_cannot_see_and_every_view_works() {
    let passes = |budget: &str, log: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, budget).unwrap();
        run(&format!("check --budget {} -", file.path().display()), log).status == 0
    };
    let span = |name| format!("[[span]]\nname = '{name}'\nmax = '1h'");
    let (kernel, journal) =
        (dmesg(&BOOT), spelled(&JOURNAL, |micros, text| format!("{} host systemd[1]: {text}", stamp(micros))));
    assert!(
        passes("[phases]\nkernel = '1h'", &kernel)
            && passes("[phases]\nboot = '1h'", &journal)
            && passes(&span("slow.*"), BLAME)
    );
    for log in [&kernel, BLAME, CHAIN, STAGES, TSLOG] {
        assert!(!passes("[phases]\nboot = '1h'", log) && !passes(&span("/bin/*"), log), "{log}");
    }
    assert!(!passes(&span("SYSINIT slow"), TSLOG) && !passes(&span("*_init"), &dmesg(&BOOT[2..])));
    for log in [&kernel, &journal, BLAME, CHAIN, STAGES, TSLOG] {
        let (file, chart) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
        std::fs::write(&file, log).unwrap();
        let (file, chart) = (file.path().display(), chart.path().display());
        for view in [
            format!("chart -o {chart}/a.html {file}"),
            format!("compare --base {file} --new {file}"),
            format!("export -f perfetto {file}"),
        ] {
            let done = run(&view, "");
            assert_eq!(done.status, 0, "{view}: {log}{}{}", done.out, done.errors);
        }
    }
}
