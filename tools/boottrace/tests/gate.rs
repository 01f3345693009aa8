//! `compare` and `check`.

mod common;
use boottrace::analysis::compare::compare;
use boottrace::analysis::profile::{Profile, profile};
use boottrace::{import, timeline::Timeline, trace::Phase};
use common::{Output, boot_with_program, run};

/// Runs the command with each `{}` replaced by files that hold the next group of texts.
fn run_on(arguments: &str, groups: &[&[String]]) -> Output {
    let directory = tempfile::tempdir().unwrap();
    let arguments = groups.iter().enumerate().fold(arguments.to_owned(), |arguments, (group, texts)| {
        let files = texts.iter().enumerate().map(|(index, text)| {
            let file = directory.path().join(format!("{group}-{index}"));
            std::fs::write(&file, text).unwrap();
            file.display().to_string()
        });
        arguments.replacen("{}", &files.collect::<Vec<_>>().join(" "), 1)
    });
    run(&arguments, "")
}

fn boots(times: &[u64]) -> Vec<String> {
    times.iter().map(|&ms| boot_with_program(ms).text()).collect()
}

/// Real boots of the Debian guest under emulation, from `make bench BENCH=gate`, without their waits.
fn recorded(name: &str) -> Vec<Profile> {
    let text = std::fs::read_to_string(format!("tests/data/{name}.traces")).unwrap();
    let each = text
        .split_inclusive("\nend\n")
        .map(|text| Timeline::new(&import::parse(text.to_owned(), None).unwrap()).unwrap());
    each.map(|timeline| profile(&timeline, Phase::Boot).unwrap()).collect()
}

#[test]
fn a_planted_slowdown_in_real_boots_is_the_first_row() {
    let first = &compare(&recorded("unchanged")[..5], &recorded("slower"), 10.0).rows[0];
    assert!(
        first.regressed && first.name.contains("/usr/bin/gated-second") && (first.ms - 300.0).abs() < 60.0,
        "{}",
        first.name
    );
}

#[test]
fn unchanged_real_boots_rarely_raise_an_alarm() {
    let (mut boots, mut random) = (recorded("unchanged"), fastrand::Rng::with_seed(1));
    let mut alarm = || {
        random.shuffle(&mut boots);
        compare(&boots[..5], &boots[5..10], 10.0).regressions() > 0
    };
    assert!((0..20).filter(|_| alarm()).count() <= 1);
}

#[test]
fn a_regression_exits_1_and_its_cause_comes_before_its_effects() {
    let done = run_on("compare --json --base {} --new {}", &[&boots(&[500, 510, 490]), &boots(&[800, 790, 810])]);
    let rows = done.json();
    assert_eq!(
        (done.status, &rows[0]["name"], &rows[0]["ms"], &rows[0]["base_spread_ms"]),
        (1, &"/bin/slow".into(), &300.0.into(), &10.0.into())
    );
    assert!(
        rows[0]["critical"] == true
            && rows.as_array().unwrap()[1..].iter().all(|row| row["explained_by"] == "/bin/slow")
    );
}

#[test]
fn noise_an_improvement_and_one_boot_a_side_exit_0() {
    let cases = [
        (&[500, 900, 300][..], &[800, 400, 1000][..], "noise"),
        (&[800, 801, 802], &[500, 501, 502], "shrank"),
        (&[500], &[900], "cannot judge noise"),
    ];
    for (base, new, says) in cases {
        let done = run_on("compare --base {} --new {}", &[&boots(base), &boots(new)]);
        assert!(done.status == 0 && done.out.contains(says) && done.out.contains("/bin/slow"), "{}", done.out);
    }
}

#[test]
fn spans_appear_and_vanish() {
    let renamed: Vec<_> = boots(&[500, 501]).iter().map(|text| text.replace("/bin/slow", "/bin/new")).collect();
    let rows = run_on("compare --json --base {} --new {}", &[&boots(&[500, 501]), &renamed]).json();
    assert_eq!(
        [&rows[0]["name"], &rows[0]["change"], &rows[1]["name"], &rows[1]["change"]],
        ["/bin/new", "appeared", "/bin/slow", "vanished"]
    );
}

fn with_table(trace: &str, table: &str) -> String {
    trace.replacen("\nend\n", &format!("\ntable used=1 size=1 dropped=3 overwritten=0 {table}\nend\n"), 1)
}

#[test]
fn no_gate_passes_on_a_trace_that_cannot_support_it() {
    let (good, budget) = (boots(&[500, 501]), "[[span]]\nname = \"/bin/slow\"\nmax = \"1s\"\n");
    let cases = [
        (good[0].replace("\nend\n", "\n"), "cut off"),
        (good[0].replace("boot_end=", "other="), "the boot had not ended"),
        (good[0].replace("\nend\n", "\n635000000 boot 0 0 boot_timeout seconds=1\nend\n"), "no init wrote runtrace"),
        (
            with_table(&good[0], "name=boot_tasks lost_under_ns=9 lost_from=1 lost_to=2"),
            "3 process events were dropped",
        ),
    ];
    for (trace, cause) in cases {
        let bad = [good[1].clone(), trace];
        for sides in [[&good[..], &bad], [&bad, &good], [&good[..1], &bad[1..]]] {
            let done = run_on("compare --base {} --new {}", &sides);
            let verdict = done.out.lines().last().unwrap();
            assert!(
                done.status == 1 && verdict.contains("cannot support a verdict") && verdict.contains(cause),
                "{verdict}"
            );
            assert!(!done.out.contains("0 regressions"));
        }
        let done = check("", budget, &bad);
        assert!(done.status == 1 && done.out.contains(cause), "{}", done.out);
    }
}

#[test]
fn short_waits_and_a_hook_that_no_boot_had_do_not_stop_a_verdict() {
    let good = boots(&[500, 501]);
    let changed = |change: &dyn Fn(&str) -> String| good.iter().map(|trace| change(trace)).collect::<Vec<_>>();
    let under = |ns: u64| {
        changed(&|trace| {
            with_table(trace, &format!("name=boot_waits lost_under_ns={ns} lost_from=1 lost_to=999999999"))
        })
    };
    let unhooked = changed(&|trace| trace.replacen("table ", "skipped hook=\"f\"\ntable ", 1));
    let status = |base: &[String], new: &[String]| run_on("compare --base {} --new {}", &[base, new]).status;
    assert_eq!([status(&good, &under(1000)), status(&good, &under(u64::MAX))], [0, 1]);
    assert_eq!([status(&unhooked, &unhooked), status(&good, &unhooked)], [0, 1]);
    assert_eq!(check("", "[phases]\nboot = \"1s\"\n", &under(1000)).status, 0);
}

fn check(options: &str, budget: &str, traces: &[String]) -> Output {
    run_on(&format!("check {options}--budget {{}} {{}}"), &[&[budget.to_owned()], traces])
}

#[test]
fn a_budget_holds_phases_and_spans_to_the_median_boot() {
    let budget =
        "\u{feff}[phases]\r\nboot = \"0.7s\"\r\n[[span]]\r\nname = \"*/slow\"\r\nunit = \"a.*\"\r\nmax = \"500ms\"\r\n";
    assert_eq!(check("", budget, &boots(&[490, 500, 900])).status, 0);
    let done = check("", budget, &boots(&[490, 501, 502]));
    assert!(
        done.status == 1 && done.out.contains("FAIL */slow: /bin/slow took 501.0 ms") && done.out.contains("ok   boot"),
        "{}",
        done.out
    );
}

#[test]
fn a_budget_that_matches_nothing_or_meets_a_loss_fails() {
    let (trace, budget) = (boot_with_program(100).text(), "[[span]]\nname = \"/bin/slow\"\nmax = \"1s\"\n");
    let lossy = |table: &str| {
        [trace.replacen("table ", &format!("table name={table} used=1 size=1 dropped=3 overwritten=0\ntable "), 1)]
    };
    assert!(
        check("", &budget.replace("slow", "typo"), &[trace.clone()]).out.contains("FAIL /bin/typo: it matches no span")
    );
    assert!(check("", budget, &lossy("boot_tasks")).out.contains("FAIL /bin/slow: the trace has losses"));
    assert_eq!(check("", budget, &[trace.replace("\nend\n", "\n")]).status, 1);
    assert_eq!(check("", budget, &lossy("boot_sleeps")).status, 0);
}

#[test]
fn a_bad_budget_is_refused_with_its_line() {
    let cases = [
        ("[phases]\nboot = 5\n", "line 2: write a time with its unit"),
        ("[phases]\nbot = \"1s\"\n", "line 2: unknown field `bot`"),
        ("", "sets no limit"),
    ];
    for (budget, cause) in cases {
        assert!(check("", budget, &boots(&[1])).refusal().contains(cause), "{cause}");
    }
}

#[test]
fn ktap_and_junit_carry_the_verdicts() {
    let budget = "[phases]\nboot = \"9s\"\n[[span]]\nname = \"<a> # SKIP\"\nmax = \"1ms\"\n";
    let ktap = check("--format ktap ", budget, &boots(&[100])).out;
    assert!(ktap.lines().filter(|line| !line.starts_with('#')).eq([
        "KTAP version 1",
        "1..2",
        "ok 1 boot",
        "not ok 2 <a> _ SKIP"
    ]));
    let junit = check("--format junit ", budget, &boots(&[100])).out;
    let document = roxmltree::Document::parse(&junit).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    assert!(
        cases
            .map(|case| (case.attribute("name").unwrap(), case.children().any(|child| child.has_tag_name("failure"))))
            .eq([("boot", false), ("<a> # SKIP", true)])
    );
}
