//! Files as people save them, and files that are no good.

mod common;
use common::{DEBIAN, boot_with_program, command, rows, run};
use std::process::Stdio;

fn row(msecs: u64, process: &str, event: &str) -> String {
    format!("{:3} {msecs:10} {:10} {process:24} {event:40} {:5} {:7} {:5} {:5}\n", 0, 0, 7, "0.12", 0, 0)
}

const HEADER: &str = "CPU      msecs      delta process                  event                                      PID CPUtime IBlks OBlks\n";

fn log() -> String {
    let table = |rows: &[String]| format!("\n\n{HEADER}{}Total measured time: 1 msecs\n", rows.concat());
    table(&[
        row(50_000, "kernel", "sysinit 0x1"),
        row(50_100, "rc script", "/etc/rc.d/net start"),
        row(52_600, "rc script", "/etc/rc.d/net done"),
    ]) + &table(&[row(53_000, "init", "multi-user start")])
}

fn kernel_log() -> String {
    "[    0.000000] Linux version 5.10.0 (someone) #1 SMP
[    1.000000] calling  pci_init+0x0/0x30 @ 1
[    1.300000] probe of 0000:00:01.0 returned 1 after 250000 usecs
[    1.400000] initcall pci_init+0x0/0x30 returned 0 after 400000 usecs
[    1.500000] probe of i2c-0 with driver at24 returned 5 after 20000 usecs
[    2.000000] Run /init as init process
[    2.100000] calling  init_module+0x0/0x1000 [e1000] @ 77
[    2.170000] initcall init_module+0x0/0x1000 [e1000] returned 0 after 70000 usecs
"
    .to_owned()
}

fn console() -> String {
    let lines = [
        "shutdown table\n".to_owned(),
        HEADER.to_owned(),
        row(9000, "systemd", "shutdown begins"),
        row(9500, "kernel", "reboot"),
        row(9500, "kernel", "device_shutdown start"),
        row(11_600, "kernel", "device_shutdown done"),
        row(11_700, "kernel", "kernel stops"),
        "Total measured time: 2700 msecs\nslowest:\n  2.003 s  shutdown of device 0000:03:00.0 (driver nvme)\n"
            .to_owned(),
        "  0.400 s  signalled process my app[31] in app.service\n".to_owned(),
    ];
    let prefixed: String =
        lines.concat().lines().map(|line| ["[   11.700000] boottrace: ", line, "\n"].concat()).collect();
    format!("[  OK  ] Stopped 3 things.\nlogin: {prefixed}[   11.800000] reboot: Restarting system\n")
}

#[test]
fn a_log_gives_its_marker_spans_and_says_what_it_cannot_show() {
    assert_eq!(rows("blame --kind marker", log(), &["kind"]), ["/etc/rc.d/net: marker 2500"]);
    let report = run("report -", log()).out;
    assert!(report.contains("Boot: 3.000 s") && report.contains("no processes and no waits"), "{report}");
}

#[test]
fn a_log_tells_of_a_boot_that_timed_out() {
    let rows =
        [row(100, "kernel", "boottrace loaded"), row(900_100, "kernel", "no runtrace after 900 s: boot hooks removed")];
    assert!(run("report -", HEADER.to_owned() + &rows.concat()).out.contains("no init wrote runtrace within 900 s"));
}

#[test]
fn a_secret_that_an_earlier_version_saved_is_not_shown() {
    let trace =
        boot_with_program(5).text().replacen("info ", "info command_line=\"BOOT_IMAGE=http://u:secret@h/k ro\" ", 1);
    assert_eq!(run("export -f json -", trace).json()["command_line"], "BOOT_IMAGE=<redacted> ro");
}

#[test]
fn a_kernel_log_gives_initcalls_and_probes() {
    let expected =
        ["pci_init: 150.0 400", "0000:00:01.0: 250.0 250", "init_module (e1000): 70.0 70", "i2c-0 (at24): 20.0 20"];
    assert_eq!(rows("blame --kind initcall,probe", kernel_log(), &["self_ms"]), expected);
    let problems = &run("report --json -", kernel_log()).json()["boot"]["problems"];
    assert_eq!((problems.as_array().unwrap().len(), problems[0]["name"].as_str()), (1, Some("i2c-0 (at24)")));
}

#[test]
fn a_console_capture_gives_the_shutdown_and_its_slowest_things() {
    assert_eq!(
        rows("blame", console(), &["unit"]),
        ["device_shutdown: null 2100", "0000:03:00.0 (nvme): null 2003", "my app: app.service 400"]
    );
    assert!(run("report -", console()).out.starts_with("This boot ended in a clean reboot, which took 2.700 s"));
}

#[test]
fn a_console_gives_the_spans_of_a_boot_that_were_still_open() {
    let rows_of = |subject: &str| {
        rows("blame", format!("{}boottrace:   3.000 s  {subject} (unfinished)\n", console()), &["kind"])
    };
    assert_eq!(rows_of("load of module nvme")[0], "nvme: module 3000");
    assert_eq!(rows_of("mount of /sysroot (ext4)")[0], "/sysroot (ext4): mount 3000");
    assert_eq!(rows_of("async_synchronize_full")[0], "async_synchronize_full: barrier 3000");
    assert_eq!(rows_of("ata_msleep [libata]")[0], "ata_msleep [libata]: sleep 3000");
}

#[test]
fn a_console_row_that_cannot_be_read_is_counted_as_lost() {
    for line in [
        "  3.000 s  juggling of 3 balls",
        "  3.000 s",
        "stall: juggling of balls has taken 1.0 s, in task a[1]",
        "stall: sync of",
    ] {
        let blame = run("blame -", format!("{}boottrace: {line}\n", console())).out;
        assert!(blame.contains("Lost: 1 damaged line could not be read"), "{line}: {blame}");
    }
}

#[test]
fn a_console_that_ends_in_a_stall_names_it() {
    let stall = "[   20.000000] boottrace: stall: shutdown of device d (driver v) has taken 10.100 s, in task init[1]\n[   20.000001] boottrace:   at f [m]\n";
    let capture = console().lines().take(5).map(|line| [line, "\n"].concat()).collect::<String>() + stall;
    let culprit = &run("report --json -", capture).json()["ending"]["in_progress"][0];
    assert_eq!(
        (culprit["name"].as_str(), culprit["ms"].as_f64(), culprit["stack"][0].as_str()),
        (Some("d (v)"), Some(10_100.0), Some("f [m]"))
    );
}

#[test]
fn every_way_of_saving_a_file_gives_the_clean_result() {
    let each_line =
        |text: &str, change: fn(&str) -> String| text.lines().map(|line| change(line) + "\n").collect::<String>();
    for clean in [boot_with_program(500).text(), log(), kernel_log(), console()] {
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r\r\n"),
            clean.replace('\n', "\r"),
            clean.trim_end().to_owned(),
            format!("\u{feff}{clean}"),
            format!("\x1b]0;title\x07root@board:~# cat it\n{clean}root@board:~# "),
            each_line(&clean, |line| format!("\x1b[32m{line}\x1b[0m  ")),
            each_line(&clean, |line| format!("[2026-12-31 10:00:01.123] {line}")),
            each_line(&clean, |line| format!("10:00:01.123456 {line}")),
            each_line(&clean, |line| format!("[12.345678 0.000120] {line}")),
            each_line(&clean, |line| line.replacen("0] ", "0][    T1] ", 1)),
            each_line(&clean, |line| line.replacen("0] ", "0] host kernel: ", 1)),
        ];
        let expected = run("blame --json -", &clean);
        assert!(expected.errors.lines().all(|line| !line.contains("Lost")));
        for text in texts.map(String::into_bytes).into_iter().chain([utf16, [b"caf\xe9\n", clean.as_bytes()].concat()])
        {
            let got = run("blame --json -", &text);
            assert_eq!(
                (got.out, got.errors),
                (expected.out.clone(), expected.errors.clone()),
                "{}",
                String::from_utf8_lossy(&text)
            );
        }
    }
}

#[test]
fn a_log_with_no_break_spaces_gives_the_clean_result() {
    for clean in [log(), kernel_log(), console()] {
        assert_eq!(run("blame --json -", clean.replace(' ', "\u{a0}")).out, run("blame --json -", &clean).out);
    }
}

#[test]
fn several_boots_in_one_file_must_be_chosen_from() {
    for one in [boot_with_program(500).text(), log(), kernel_log(), console()] {
        let two = one
            .replace("/bin/slow", "/bin/other")
            .replace("net ", "web ")
            .replace("pci_", "usb_")
            .replace("nvme", "ahci")
            + &one;
        assert!(run("blame -", &two).refusal().contains("it holds 2 boots; pick one with --nth"));
        assert_eq!(run("blame --nth -1 -", &two).out, run("blame -", &one).out);
        assert_ne!(run("blame --nth 1 -", &two).out, run("blame -", &one).out);
        assert!(run("blame --nth 3 -", &two).refusal().contains("only 2 boots"));
    }
}

#[test]
fn cut_files_and_cut_lines_give_what_they_hold_and_say_so() {
    let cut = run("report -", &DEBIAN[..DEBIAN.len() / 2]);
    assert!(cut.status == 0 && cut.out.contains("so far") && cut.out.contains("the trace is cut off"));
    for (text, from, to) in [
        (kernel_log(), "after 20000 usecs", "after 2"),
        (log(), "0x1 ", "0x1\n"),
        (boot_with_program(5).text(), " queued_ns=0", ""),
    ] {
        assert!(run("blame -", text.replacen(from, to, 1)).out.contains("could not be read"), "{from}");
    }
}

#[test]
fn what_cannot_be_read_gets_one_line_with_the_cause_and_the_cure() {
    let cases = [
        (DEBIAN.replacen("events 1", "events 2", 1), "upgrade boottrace"),
        ("hello\n".into(), "nor a log of a boot; give a copy of /proc/boottrace/events"),
        (String::new(), "it is empty"),
        ("[    0.000000] Linux version 6.1\n".into(), "save all of `dmesg`"),
        ("[Thu Dec 31 10:00:00 2026] initcall a+0x0/0x1 returned 0 after 5 usecs\n".into(), "plain `dmesg`"),
        ("boottrace-events 1\nnothing recovered: it moved\nend\n".into(), "nothing recovered: it moved"),
    ];
    for (text, cure) in cases {
        assert!(run("report -", text).refusal().contains(cure), "{cure}");
    }
    assert!(run("report /no/such/file", "").refusal().contains("/no/such/file: No such file"));
    assert!(run("blame --shutdown -", DEBIAN).refusal().contains("add -b -1"));
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 40).unwrap();
    assert!(run(&format!("report {}", file.path().display()), "").refusal().contains("limit of 2 GiB"));
}

#[test]
fn a_reader_that_goes_away_is_no_error() {
    for arguments in ["critical-path --steps", "blame --all --json", "export -f perfetto", "export -f csv"] {
        let mut child = command()
            .args(arguments.split(' '))
            .arg("tests/data/debian.trace")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.code(), &*done.stderr), (Some(0), &b""[..]));
    }
}

#[test]
fn only_allowed_values_of_the_command_line_are_kept() {
    let line = "root=/dev/vda ro key=\"a b\" root=iscsi:u:p@h c2VjcmV0== word console=\"x pass=1\" boottrace.probes=f quiet -- quiet t=1\n";
    let kept = "root=/dev/vda ro key=? root=? ? ? console=? boottrace.probes=f quiet -- ? t=?";
    assert_eq!(boottrace::system::redact::command_line(line), kept.replace('?', "<redacted>"));
}

#[test]
fn a_recovered_view_completes_a_saved_one() {
    let parse = |text: String| boottrace::import::parse(text, None).unwrap();
    let view = |now, table, events: &str| {
        parse(format!("boottrace-events 1\ninfo now={now}\ntable name=t {table}\n{events}end\n"))
    };
    let saved =
        view(5, "used=2 size=9 dropped=0 overwritten=0", "1 boot 0 1 a x=1\n2 boot 0 1 sync ns=3 unfinished=1\n");
    let recovered = view(9, "used=2 size=2 dropped=0 overwritten=2", "2 boot 0 1 sync ns=6\n8 boot 0 1 b x=1\n");
    let merged = recovered.merged_with(saved);
    assert!(merged.events().map(|event| event.to_string()).eq([
        "1 boot 0 1 a x=1",
        "2 boot 0 1 sync ns=6",
        "8 boot 0 1 b x=1"
    ]));
    assert_eq!(
        (merged.tables["t"].used, merged.tables["t"].overwritten, merged.info_number(boottrace::trace::Info::Now)),
        (4, 0, 9)
    );
}
