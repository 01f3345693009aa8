//! What the command says of traces that lost records, or that ran out of time.

mod common;
use boottrace::trace::{Thinning, Trace};
use common::{Boot, boot_with_program, rows, run};

const MS: u64 = 1_000_000;

fn with_table(text: &str, name: &str, rest: &str) -> String {
    text.replacen("\nend\n", &format!("\ntable name={name} used=9 size=9 {rest}\nend\n"), 1)
}

/// Says that `table` gave up what was under 10 ms between those times.
fn thinned(text: &str, table: &str, [from, to]: [u64; 2]) -> String {
    let range = format!("lost_from={} lost_to={}", from * MS, to * MS);
    with_table(text, table, &format!("dropped=500 overwritten=0 lost_under_ns={} {range}", 10 * MS))
}

fn path(text: &str) -> Vec<String> {
    rows("critical-path", text, &["state"]).split_off(1)
}

/// init's script runs a culprit for 3 s, then `middle` takes from 3200 to 9000, and then comes another culprit.
fn between_culprits(sleeping: bool, middle: impl Fn(&mut Boot)) -> String {
    let mut boot = Boot::new();
    boot.spawn(100, 1, 10, "/bin/script").spawn(150, 1, 5, "/bin/daemon").wait(5, [150, 3300, 3300], "timer");
    middle(&mut boot);
    for (start, pid, path) in [(200, 11, "/bin/first"), (9000, 12, "/bin/last")] {
        let whole = [start, start + 3000, start + 3000];
        boot.spawn(start, 10, pid, path).exit(start + 3000, pid).wait(10, whole, &pid.to_string());
        if sleeping {
            boot.wait(pid, whole, "timer");
        }
    }
    let text = boot.exit(12_000, 10).wait(1, [150, 12_000, 12_000], "10").end_boot(12_000).text();
    thinned(&thinned(&text, "boot_waits", [100, 12_000]), "boot_tasks", [100, 12_000])
}

#[test]
fn culprits_at_both_ends_are_named_whoever_woke_the_script_between() {
    let middles: [fn(&mut Boot); 4] = [
        |_| {},
        // A daemon whose own wake-ups are lost, a command that is lost whole, and one that had a used id.
        |boot| _ = boot.wait(10, [8000, 8020, 8020], "5"),
        |boot| _ = boot.wait(10, [8000, 8020, 8020], "77"),
        |boot| _ = boot.spawn(110, 10, 77, "/bin/gone").exit(150, 77).wait(10, [8000, 8020, 8020], "77"),
    ];
    for (middle, (sleeping, state)) in
        middles.iter().flat_map(|middle| [(middle, (true, "waited")), (middle, (false, "unknown"))])
    {
        let path = path(&between_culprits(sleeping, middle));
        assert!(["first", "last"].iter().all(|name| path.contains(&format!("/bin/{name}: {state} 3000"))), "{path:?}");
        assert!(!path.iter().any(|row| row.contains(": ran") || row.contains("gone")), "{path:?}");
    }
}

#[test]
fn a_spinning_probe_is_named_in_a_thinned_trace() {
    let text = between_culprits(false, |boot| _ = boot.span(11, [200, 3200], "probe driver=v device=d"));
    assert!(path(&text).contains(&"d (v): unknown 3000".to_owned()));
}

#[test]
fn a_child_that_was_reaped_is_followed_past_a_bystander() {
    let mut boot = Boot::new();
    boot.spawn(100, 1, 10, "/bin/needed").spawn(100, 1, 20, "/bin/bystander").exit(880, 20).exit(900, 10);
    boot.wait(1, [100, 880, 880], "20").wait(1, [880, 900, 900], "10").end_boot(900);
    assert_eq!(path(&thinned(&boot.text(), "boot_waits", [100, 900])), ["/bin/needed: unknown 800"]);
}

#[test]
fn only_the_time_that_a_lost_wait_could_cover_is_unknown() {
    let text =
        thinned(Boot::new().wait(1, [100, 200, 200], "io").end_boot(1000).text().as_str(), "boot_waits", [410, 700]);
    assert_eq!(path(&text), ["/sbin/init: waited 100", "/sbin/init: ran 500", "/sbin/init: unknown 300"]);
    assert_eq!(run("--json -", &text).json()["boot"]["unexplained_ms"], 300.0);
}

#[test]
fn a_wait_that_began_before_a_loss_is_not_taken_for_running() {
    let mut boot = Boot::new();
    let text =
        boot.kthread(5, "other").wait(1, [100, 200, 200], "io").wait(5, [100, 800, 800], "io").end_boot(900).text();
    let dropped = with_table(&text, "boot_waits", "dropped=5 overwritten=0");
    assert_eq!(path(&dropped), ["/sbin/init: waited 100", "unexplained: unexplained 700"]);
    for line in ["missed hook=\"waits\" count=1", "850000000 boot 0 1 wait asleep_n"] {
        let lossy = text.replacen("table ", &format!("{line}\ntable "), 1);
        assert_eq!(path(&lossy), ["/sbin/init: waited 100", "/sbin/init: unknown 700"]);
    }
}

#[test]
fn a_table_that_wrapped_lost_its_start_however_short() {
    let text = Boot::new().wait(1, [150, 200, 200], "io").wait(1, [800, 900, 900], "io").end_boot(900).text();
    assert_eq!(
        path(&with_table(&text, "boot_waits", "dropped=0 overwritten=5")),
        ["unexplained: unexplained 50", "/sbin/init: waited 150", "/sbin/init: ran 600"]
    );
}

#[test]
fn only_a_loss_of_the_boots_waits_brings_advice_on_their_table() {
    let report = |table| run("report -", thinned(&boot_with_program(50).text(), table, [110, 150])).out;
    let waits = report("boot_waits");
    assert!(waits.contains("500 waits were dropped between 110 ms and 150 ms, all under 10 ms"), "{waits}");
    assert!(waits.contains("wait_table_size=509"), "{waits}");
    for other in ["boot_tasks", "boot_kernel", "shutdown_waits"].map(report) {
        assert!(other.contains("a share of the RAM") && !other.contains("wait_table_size"), "{other}");
    }
}

#[test]
fn what_a_table_gave_up_survives_a_merge_and_a_save() {
    let view =
        |now, table: &str| Trace::parse(format!("boottrace-events 1\ninfo now={now}\n{table}\nend\n"), 0).unwrap();
    let whole = "table name=t used=9 size=9 dropped=0 overwritten=0";
    let lossy =
        "table name=t used=9 size=9 dropped=4 overwritten=0 lost_under_ns=18446744073709551615 lost_from=2 lost_to=3";
    for (earlier, later) in [(whole, lossy), (lossy, ""), (lossy, lossy)] {
        let mut saved = Vec::new();
        view(5, earlier).merged_with(view(9, later)).write(&mut saved).unwrap();
        let table = Trace::parse(String::from_utf8(saved).unwrap(), 0).unwrap().tables["t"];
        assert_eq!((table.dropped, table.thinning), (4, Some(Thinning { under: u64::MAX, from: 2, to: 3 })));
    }
}

#[test]
fn a_boot_that_timed_out_is_analysed_up_to_then_and_says_how_to_end_it() {
    let mut boot = Boot::new();
    boot.wait(1, [100, 500, 500], "io").mark(600, 1, "open start").at(1000, 0, "boot_timeout process=kernel seconds=1");
    boot.mark(5000, 1, "late start").mark(7_200_000, 1, "late done");
    for text in [boot.text(), boot.end_boot(7_200_000).text()] {
        let report = run("report -", &text).out;
        for words in ["Boot: 1.000 s until tracing stopped", "within 1 s", "/runtrace", "boottrace.boot_timeout="] {
            assert!(report.contains(words), "{report}");
        }
        assert_eq!(rows("blame -k marker", &text, &["unfinished"]), ["open: true 400"]);
    }
}

#[test]
fn boottraces_own_work_is_on_the_path_and_does_not_lead_a_report() {
    let mut boot = Boot::new();
    boot.end_boot(200).shut_down(1000).kthread(5, "flusher");
    boot.spawn(1000, 1, 20, "/bin/sh")
        .at(1000, 20, "cgroup path=/system.slice/boottrace-shutdown.service")
        .exit(1200, 20);
    boot.spawn(1200, 1, 21, "/usr/bin/boottrace").wait(21, [1300, 1700, 1700], "!5").exit(1700, 21);
    boot.spawn(1700, 1, 22, "/bin/stop").wait(22, [1700, 1750, 1750], "io").exit(1750, 22);
    boot.wait(1, [1000, 1200, 1200], "20").wait(1, [1200, 1700, 1700], "21").wait(1, [1700, 1750, 1750], "22");
    let text = boot.at(1750, 1, "stage text=\"kernel stops\"").text();
    let shutdown = &run("--json -", &text).json()["shutdown"];
    for list in ["critical_path", "slowest"] {
        assert!(shutdown[list].as_array().unwrap().iter().map(|row| &row["name"]).eq(["/bin/stop"]), "{shutdown}");
    }
    assert_eq!(shutdown["tracing_ms"], 700.0);
    assert!(run("report -", &text).out.contains("Tracing itself took 700 ms"));
    assert!(rows("critical-path --shutdown", &text, &[]).contains(&"/usr/bin/boottrace: 100".to_owned()));
}
