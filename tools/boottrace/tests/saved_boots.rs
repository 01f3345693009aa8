//! `-b N`, in every command that reads a trace.

mod common;
use common::{Output, boot_with_program, run};
use std::fs;

/// Four saved boots, in which `/bin/slow` takes 500, 501, 800 and 801 ms.
struct Saved(tempfile::TempDir);

impl Saved {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (index, ms) in (1..).zip([500, 501, 800, 801]) {
            fs::write(directory.path().join(format!("0000000{index}-a{index}.trace")), boot_with_program(ms).text())
                .unwrap();
        }
        fs::write(directory.path().join("budget"), "[[span]]\nname = \"/bin/slow\"\nmax = \"600ms\"\n").unwrap();
        Self(directory)
    }

    /// `DIR` in the arguments stands for their directory.
    fn run(&self, arguments: &str) -> Output {
        run(&arguments.replace("DIR", self.0.path().to_str().unwrap()), "")
    }
}

#[test]
fn a_saved_boot_gives_what_its_file_gives() {
    let saved = Saved::new();
    let chart = || fs::read_to_string(saved.0.path().join("chart.svg")).unwrap_or_default();
    for command in ["blame", "critical-path", "export -f csv", "check --budget DIR/budget", "chart -o DIR/chart.svg"] {
        let shown = |input| saved.run(&format!("{command} {input}")).out + &chart();
        assert_eq!(shown("-D DIR -b -1"), shown("DIR/00000003-a3.trace"), "{command}");
        assert_ne!(shown("-D DIR -b -1"), shown("-D DIR -b 1"), "{command}");
    }
    assert_eq!(saved.run("report --json -D DIR -b 1").json()["boot"]["ms"], 640.0);
}

#[test]
fn save_writes_out_a_saved_boot_and_only_to_a_file_that_is_named() {
    let saved = Saved::new();
    assert_eq!(run("report --json -", saved.run("save -D DIR -b -2 -o -").out).json()["boot"]["ms"], 641.0);
    assert!(saved.run("save -D DIR -b -2").errors.contains("--output"));
}

#[test]
fn a_boot_that_left_no_trace_keeps_its_place_and_says_why() {
    let saved = Saved::new();
    fs::create_dir(saved.0.path().join("a7.began")).unwrap();
    for note in ["00000005-a5.unsaved", "00000006-a6.failed-28"] {
        fs::write(saved.0.path().join(note), "").unwrap();
    }
    let list = saved.run("list --json -D DIR").json();
    for (index, why) in [(4, "was reset"), (5, "No space left on device"), (6, "was reset")] {
        assert!(list[index]["ending"].as_str().unwrap().contains(why) && list[index]["file"].is_null(), "{list}");
        for command in ["report", "save -o -"] {
            assert!(saved.run(&format!("{command} -D DIR -b {}", index + 1)).refusal().contains(why));
        }
    }
    assert_eq!(saved.run("report --json -D DIR -b -3").json()["boot"]["ms"], list[3]["boot_ms"]);
}

#[test]
fn a_trace_whose_last_save_failed_says_that_its_end_is_missing() {
    let saved = Saved::new();
    fs::write(saved.0.path().join("00000003-a3.failed-30"), "").unwrap();
    let is_told = |command: &str| saved.run(command).out.contains("saving failed (Read-only file system)");
    assert_eq!(["list -D DIR", "--json -D DIR -b -1", "--json -D DIR -b 0"].map(is_told), [true, true, false]);
}

#[test]
fn the_list_agrees_with_the_report_though_it_reads_no_waits() {
    let saved = Saved::new();
    fs::write(saved.0.path().join("00000005-a5.trace"), include_str!("data/released/debian.trace")).unwrap();
    let (list, report) = (saved.run("list --json -D DIR").json(), saved.run("--json -D DIR").json());
    assert_eq!([&list[4]["boot_ms"], &list[4]["shutdown_ms"]], [&report["boot"]["ms"], &report["shutdown"]["ms"]]);
    assert!(list[4]["shutdown_ms"].is_number() && list[4]["ending"] == report["ending"]["summary"], "{list}");
}

#[test]
fn check_takes_the_median_of_several_saved_boots() {
    let status = |boots| Saved::new().run(&format!("check --budget DIR/budget -D DIR {boots}")).status;
    assert_eq!([status("-b 1 -b 2 -b 3"), status("-b 0 -b -1 -b -2"), status("-b 5")], [0, 1, 2]);
}

#[test]
fn compare_takes_saved_boots_on_either_side() {
    let saved = Saved::new();
    let change = |sides| {
        let done = saved.run(&format!("compare --json -D DIR {sides}"));
        (done.json()[0]["ms"].as_f64().unwrap(), done.status)
    };
    assert_eq!(change("-b -3 -b -2 --new-boot -1 --new-boot 0"), (300.0, 1));
    assert_eq!(change("-b -3"), (301.0, 0));
    assert_eq!(change("-b 0 --new DIR/00000002-a2.trace"), (-300.0, 0));
    assert_eq!(change("--base DIR/00000001-a1.trace --new-boot -1"), (300.0, 0));
    assert!(saved.run("compare --base DIR/00000001-a1.trace").errors.contains("--new"));
}

#[test]
fn three_boots_have_a_trend() {
    let directory = tempfile::tempdir().unwrap();
    let bars = |index: u64, ms| {
        let trace = common::Boot::new().end_boot(ms).text();
        fs::write(directory.path().join(format!("0000000{index}-0{index}.trace")), trace).unwrap();
        let list = common::run(&format!("list -D {}", directory.path().display()), "").out;
        list.lines().skip(1).map(|line| line.matches('#').count()).collect::<Vec<_>>()
    };
    assert_eq!([bars(2, 1000), bars(4, 2000), bars(6, 4000)], [vec![0], vec![0, 0], vec![4, 8, 16]]);
}
