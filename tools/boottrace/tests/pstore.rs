//! A saved boot, continued by what pstore kept of its console.

mod common;
use boottrace::import;
use boottrace::system::{machine::Machine, pstore};
use boottrace::trace::Trace;
use common::{Boot, run};
use serde_json::Value;
use std::fs;

const ID: &str = "0123456789abcdef0123456789abcdef";
const OTHER: &str = "ffffffffffffffffffffffffffffffff";
const CONSOLE: &str = "sys/fs/pstore/console-ramoops-0";
const DEVICE: &str = "shutdown of device disk0 (driver slow)";

/// A line of the module's at `ms` on the trace's clock, which is 500 ms behind the log's.
fn own(ms: u64, text: &str) -> String {
    kernel(ms, &format!("boottrace: {text}"))
}

fn kernel(ms: u64, text: &str) -> String {
    format!("<3>[{:12.6}] {text}\n", (ms + 500) as f64 / 1e3)
}

fn row(ms: u64, event: &str) -> String {
    own(ms, &format!("  0 {ms:10} {:10} {:24} {event:40} {:5} 0.00 0 0", 0, "kernel", 1))
}

fn signature(ms: u64, id: &str) -> String {
    own(ms, &format!("boot {id} at {:.3} s", ms as f64 / 1e3))
}

/// What the reboot notifier prints.
fn opening(id: &str) -> String {
    own(3000, "shutdown table") + &row(3000, "reboot") + &signature(3000, id)
}

fn stall(ms: u64, subject: &str) -> String {
    own(ms, &format!("stall: {subject} has taken 10.000 s, in task init[1]")) + &own(ms, "  at slow_stop [slow]")
}

/// The rest of a shutdown in which a device takes 12 s.
fn closing(id: &str) -> String {
    let end = row(15_100, "kernel stops") + &signature(15_100, id) + &own(15_100, "Total measured time: 1 msecs");
    end + &own(15_100, &format!("  12.000 s  {DEVICE}")) + &own(15_100, "  0.300 s  unmount of /data (ext4)")
}

/// A boot that was last saved at 2 s, in its shutdown.
fn saved() -> Boot {
    let mut boot = Boot::new();
    boot.end_boot(200).shut_down(1000).span(1, [1200, 1500], "unmount path=/data source=ext4");
    boot.spawn(1900, 1, 50, "/usr/bin/stop").mark(2000, 1, "saving");
    boot
}

/// The report on `boot`, if the files have anything of it.
fn continued(boot: &Boot, files: &[(&str, &str)]) -> Option<Value> {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), text).unwrap();
    }
    let consoles = pstore::consoles(&Machine::at(root.path()), |id| id == ID);
    assert!(files.iter().all(|(name, text)| fs::read_to_string(root.path().join(name)).unwrap() == *text));
    let trace: Trace = import::parse(boot.text(), None).unwrap().continued_by(consoles.get(ID)?);
    let mut text = Vec::new();
    trace.write(&mut text).unwrap();
    assert!(!String::from_utf8_lossy(&text).contains("secret"));
    Some(run("report --json -", text).json())
}

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[test]
fn a_console_that_falls_silent_after_a_stall_is_a_hang_in_that_and_in_nothing_else() {
    let console = opening(ID) + &kernel(4000, "audit: key=secret") + &stall(13_000, DEVICE);
    let report = continued(&saved(), &[(CONSOLE, &console)]).unwrap();
    let ending = &report["ending"];
    assert_eq!(ending["summary"], "a hang or a reset 12.000 s into its reboot");
    assert_eq!(names(&ending["in_progress"]), ["disk0 (slow)"]);
    assert_eq!(ending["in_progress"][0]["stack"][0], "slow_stop [slow]");
    assert!(report["losses"][0]["what"].as_str().unwrap().starts_with("all after 2.000 s but"));
}

#[test]
fn a_stall_that_ended_is_no_hang_and_what_was_saved_is_not_listed_twice() {
    let report = continued(&saved(), &[(CONSOLE, &(opening(ID) + &stall(13_000, DEVICE) + &closing(ID)))]).unwrap();
    assert_eq!(report["ending"]["summary"], "a clean reboot, which took 14.100 s");
    assert_eq!(names(&report["shutdown"]["slowest"])[..3], ["disk0 (slow)", "/data (ext4)", "/usr/bin/stop"]);
    assert_eq!(report["shutdown"]["slowest"][0]["ms"], 12_000.0);
}

#[test]
fn a_stall_that_was_saved_is_listed_once_and_its_span_goes_on() {
    let mut boot = saved();
    boot.span(1, [2000, 12_500], "unmount path=/nfs source=nfs unfinished=1").mark(12_500, 1, "saving");
    boot.at(12_499, 1, "stall name=nfs text=/nfs age_ns=10000000400 of=unmount");
    let dump = row(30_000, "emergency restart") + &signature(30_000, ID);
    let dump =
        stall(12_502, "unmount of /nfs (nfs)") + &dump + &own(30_000, "28.000 s  unmount of /nfs (nfs) (unfinished)");
    let report = continued(&boot, &[(CONSOLE, &dump)]).unwrap();
    assert_eq!(
        (names(&report["stalls"]), names(&report["ending"]["in_progress"])),
        (vec!["/nfs (nfs)"], vec!["/nfs (nfs)"])
    );
    assert_eq!(report["ending"]["in_progress"][0]["ms"], 28_000.0);
}

#[test]
fn a_record_is_of_a_boot_only_if_it_names_that_boot_and_no_other() {
    let oops = format!("Oops#1 Part1\n{}{}", opening(ID), stall(13_000, DEVICE));
    for (name, text) in [
        (CONSOLE, opening(OTHER) + &closing(OTHER)),
        (CONSOLE, opening(ID) + &closing(OTHER)),
        (CONSOLE, stall(13_000, DEVICE)),
        (CONSOLE, kernel(3000, &format!("sh[9]: boottrace: boot {ID} at 3.000 s")) + &stall(13_000, DEVICE)),
        ("sys/fs/pstore/pmsg-ramoops-0", opening(ID)),
        ("sys/fs/pstore/dmesg-ramoops-0", oops),
    ] {
        assert_eq!(continued(&saved(), &[(name, &text)]), None, "{name}: {text}");
    }
}

#[test]
fn the_parts_of_a_dump_are_joined_across_systemds_directories_and_not_with_an_older_dump() {
    let part = |number, lines: String| format!("Shutdown#1 Part{number}\n{lines}");
    let (first, second) = (part(1, closing(ID)), part(2, opening(ID) + &stall(13_000, DEVICE)));
    let stale = part(3, stall(2500, "unmount of /stale (ext4)"));
    let files = [
        ("var/lib/systemd/pstore/1800000000/001/dmesg-efi_pstore-180000000001001", &*first),
        ("var/lib/systemd/pstore/1800000001/001/dmesg-efi_pstore-180000000102001", &*second),
        ("var/lib/systemd/pstore/1700000000/001/dmesg-efi_pstore-170000000003001", &*stale),
    ];
    let report = continued(&saved(), &files).unwrap();
    assert_eq!(report["ending"]["summary"], "a clean reboot, which took 14.100 s");
    assert_eq!((names(&report["stalls"]), report["losses"].as_array().unwrap().len()), (vec!["disk0 (slow)"], 1));
    let end_alone = continued(&saved(), &files[..1]).unwrap();
    assert!(end_alone["losses"].to_string().contains("only some rows"));
}

#[test]
fn the_kernels_last_words_stand_in_for_a_table_that_pstore_did_not_get() {
    let ending = |name, heading: &str, last: &str| {
        let log = format!("{heading}{}{}{}", opening(ID), stall(13_000, DEVICE), kernel(14_000, last));
        let ending = continued(&saved(), &[(name, &log)]).unwrap()["ending"].take();
        (ending["how"].as_str().unwrap().to_owned(), names(&ending["in_progress"]).len())
    };
    let dmesg = "sys/fs/pstore/dmesg-ramoops-0";
    assert_eq!(ending(dmesg, "Panic#1 Part1\n", "Kernel panic - not syncing: a"), ("panic".into(), 1));
    assert_eq!(ending(dmesg, "Emergency#1 Part1\n", "sysrq: Resetting"), ("emergency_restart".into(), 1));
    assert_eq!(ending(CONSOLE, "", "reboot: Power down"), ("clean".into(), 0));
}

#[test]
fn a_console_with_nothing_since_the_last_save_changes_nothing() {
    let report = continued(&saved(), &[(CONSOLE, &(signature(150, ID) + &stall(150, "probe of device a (driver b)")))]);
    assert_eq!(report.unwrap(), run("report --json -", saved().text()).json());
}

#[test]
fn a_record_that_is_cut_anywhere_is_read_as_far_as_it_goes() {
    let console = opening(ID) + &stall(13_000, DEVICE) + &closing(ID);
    for cut in (0..console.len()).step_by(37) {
        for text in [&console[..cut], &console[cut..]] {
            let how = continued(&saved(), &[(CONSOLE, text)]).map(|mut report| report["ending"]["how"].take());
            assert!(how.is_none_or(|how| how != "clean" || text.contains("kernel stops")), "{text}");
        }
    }
}
