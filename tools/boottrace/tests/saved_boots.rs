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
