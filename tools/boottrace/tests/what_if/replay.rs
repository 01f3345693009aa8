//! Predictions, against what is known to happen.

use crate::common::{Boot, DEBIAN, boot_with_program, run};
use crate::machine::{Op, Unit, boot};
use serde_json::Value;

fn row(options: &str, trace: &str) -> Value {
    let rows = run(&format!("what-if {options} --json -"), trace).json();
    assert_eq!(rows.as_array().unwrap().len(), 1);
    rows[0].clone()
}

fn gain(options: &str, trace: &str) -> f64 {
    row(options, trace)["ms"].as_f64().unwrap()
}

/// Units that work and sleep by turns, and one after them all.
fn random_graph(seed: u64) -> Vec<Unit> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut unit = |index: usize| {
        let (busy, rounds) = (rng.choice([10, 200, 600]).unwrap(), rng.u8(1..4));
        let ops = (0..rounds).flat_map(|_| [Op::Run(rng.u64(1..busy)), Op::Sleep(rng.u64(1..900))]).collect();
        let after = (0..index).filter(|_| rng.u8(..4) == 0).collect();
        Unit { name: format!("u{index}.service"), after, ops, is_masked: false }
    };
    let last = Unit { name: "last.service".into(), after: (0..10).collect(), ops: Vec::new(), is_masked: false };
    (0..10).map(&mut unit).chain([last]).collect()
}

#[test]
fn each_unit_of_a_random_graph_gains_what_a_boot_with_that_change_does() {
    for (seed, cpus) in (0..20).flat_map(|seed| [(seed, 1), (seed, 2)]) {
        let units = random_graph(seed);
        let (length, trace) = boot(&units, cpus);
        let check = |options: String, changed: &[Unit], cpus, least: f64| {
            let (predicted, known) = (row(&options, &trace), length as f64 - boot(changed, cpus).0 as f64);
            let error = (predicted["ms"].as_f64().unwrap() - known).abs();
            assert!(error <= (known.abs() / 10.0).max(least), "seed {seed}, {options}: {known}, {predicted}");
            assert_eq!(predicted["at_most"], false);
        };
        for index in 0..10 {
            let mut changed = units.clone();
            changed[index].ops.clear();
            check(format!("--instant u{index}.service"), &changed, cpus, 100.0);
            changed[index].is_masked = true;
            check(format!("--without u{index}"), &changed, cpus, 100.0);
        }
        // On two CPUs few threads compete, so their trace says little of how they would share one.
        check(format!("--cpus {}", 3 - cpus), &units, 3 - cpus, length as f64 * 0.03);
    }
}

#[test]
fn a_real_boot_replays_to_its_own_length_and_gains_from_more_cpus() {
    let text = run("what-if --cpus 1 -", DEBIAN).out;
    assert!(text.starts_with("Boot: 6.856 s on 1 CPU; replayed as it was, 6.856 s\n    0.0 ms"), "{text}");
    let (two, many) = (gain("--cpus 2", DEBIAN), gain("--cpus 64", DEBIAN));
    assert!(500.0 < two && two < many && many < 4490.0, "{two} {many}");
}

fn side_by_side() -> String {
    let unit = |name: &str, after: &[usize], ops: &[Op]| Unit {
        name: name.into(),
        after: after.to_vec(),
        ops: ops.to_vec(),
        is_masked: false,
    };
    let (long, short) = (unit("long.service", &[], &[Op::Sleep(5000)]), unit("short.service", &[], &[Op::Sleep(3000)]));
    boot(&[long, short, unit("last.service", &[0, 1], &[])], 2).1
}

#[test]
fn another_chain_takes_over_and_is_named_and_changes_together_gain_more_than_their_sum() {
    let trace = side_by_side();
    let long = row("--instant long.service", &trace);
    assert_eq!((long["ms"].as_f64().unwrap() / 100.0).round(), 20.0);
    assert_eq!([&long["kind"], &long["limits"][0]["name"]], ["unit", "short.service"]);
    assert!(gain("--instant short", &trace).abs() < 10.0);
    let both = row("--instant p0 --without short.service --cpus 2", &trace);
    assert_eq!(both["name"], "p0 + short.service + 2 CPUs");
    assert_eq!((both["ms"].as_f64().unwrap() / 100.0).round(), 50.0);
}

#[test]
fn a_masked_unit_takes_with_it_what_only_it_pulls_in_and_says_who_needs_it() {
    let order = |trace: String, unit, more| {
        trace.replace(&format!("order unit={unit} "), &format!("order unit={unit} {more} "))
    };
    let trace =
        order(order(side_by_side(), "long.service", "wants=short.service"), "last.service", "needs=long.service");
    assert!(gain("--without long", &trace) > 4900.0);
    let text = run("what-if --without long -", &trace).out;
    assert!(text.contains("Only long.service pulls in short.service"), "{text}");
    assert!(text.contains("last.service would not start without long.service"), "{text}");
    assert!(gain("--without long", &trace.replace("needs=long", "wants=short")) < 2100.0);
}

#[test]
fn a_program_takes_its_children_with_it_and_a_driver_its_probes() {
    let trace = boot_with_program(500).text();
    assert_eq!([gain("--instant slow", &trace), gain("--instant /bin/script", &trace)], [500.0, 520.0]);
    let mut boot = Boot::new();
    boot.span(1, [200, 500], "probe driver=slow_bus device=a").wait(1, [210, 490, 490], "!timer");
    boot.span(1, [600, 700], "probe driver=slow_bus device=b").end_boot(1000);
    assert_eq!(gain("--instant slow-bus", &boot.text()), 400.0);
}

/// init waits for a client, which asks `server` for something after a delay. Another client had asked before.
fn two_clients(server: impl FnOnce(&mut Boot)) -> String {
    let mut boot = Boot::new();
    boot.spawn(110, 1, 10, "/bin/early").wait(10, [111, 800, 800], "timer").exit(801, 10);
    boot.spawn(112, 1, 11, "/bin/client").spawn(113, 11, 12, "/bin/delay").wait(12, [114, 900, 900], "timer");
    boot.exit(901, 12).wait(11, [114, 901, 901], "12").wait(11, [902, 1102, 1102], "20").exit(1103, 11);
    server(&mut boot);
    boot.wait(20, [200, 801, 801], "10").wait(20, [810, 902, 902], "11").wait(20, [903, 1101, 1101], "io");
    boot.wait(1, [113, 1103, 1103], "11").end_boot(1110).text()
}

#[test]
fn a_client_does_not_wait_for_whoever_a_server_or_a_worker_happened_to_serve_before() {
    let daemon = two_clients(|boot| _ = boot.spawn(101, 1, 20, "/bin/daemon"));
    for trace in [daemon, two_clients(|boot| _ = boot.kthread(20, "jbd2"))] {
        assert!((680.0..790.0).contains(&gain("--instant delay", &trace)), "{}", gain("--instant delay", &trace));
    }
}

#[test]
fn a_short_poll_ends_sooner_with_the_rest_of_its_unit() {
    let mut boot = Boot::new();
    boot.spawn(110, 1, 10, "/bin/control").at(110, 10, "cgroup path=/db.service").spawn(120, 10, 11, "/bin/server");
    for time in (200..1000).step_by(100) {
        boot.at(time, 10, "asleep on=sleep").wait(10, [time, time + 99, time + 99], "timer");
    }
    boot.wait(11, [121, 940, 940], "io").at(950, 11, "asleep on=socket").exit(1000, 10);
    let trace = boot.wait(1, [111, 1000, 1000], "10").end_boot(1005).text();
    assert!((700.0..800.0).contains(&gain("--instant server", &trace)), "{}", gain("--instant server", &trace));
}

#[test]
fn what_cannot_be_replayed_gives_a_bound_and_says_why() {
    let lossy = boot_with_program(500).text().replacen("dropped=0", "dropped=5", 1);
    let log = "[ 0.000000] Linux version 6.12\n[ 1.000000] calling  slow_init+0x0/0x9 @ 1\n\
        [ 3.000000] initcall slow_init+0x0/0x9 returned 0 after 2000000 usecs\n[ 4.000000] Run /init as init process\n";
    let mut outside = Boot::new();
    outside.span(1, [100, 400], "initcall function=first").wait(1, [500, 900, 900], "network").end_boot(1000);
    let cases = [
        ("slow", &*lossy, 500.0, "lost"),
        ("slow_init", log, 2000.0, "no waits"),
        ("first", &outside.text(), 300.0, "another machine"),
    ];
    for (name, trace, ms, why) in cases {
        let row = row(&format!("--instant {name}"), trace);
        assert_eq!((&row["ms"], &row["at_most"]), (&ms.into(), &true.into()), "{row}");
        assert!(row["why_at_most"].as_str().unwrap().contains(why), "{row}");
        assert!(run(&format!("what-if --instant {name} -"), trace).out.contains("at most"));
    }
    let blame = "Startup finished in 1s (kernel) + 9s (userspace) = 10s\n7.500s slow.service\n300ms small.mount\n";
    assert_eq!(gain("--instant slow.service", blame), 7500.0);
    assert!(run("what-if --cpus 2 -", log).refusal().contains("needs a replay"));
}

#[test]
fn a_name_that_is_not_there_and_a_boot_that_has_not_ended_are_refused() {
    let trace = side_by_side();
    assert!(run("what-if --instant lon -", &trace).refusal().contains("nothing in the boot is named \"lon\""));
    assert!(run("what-if --without p0 -", &trace).refusal().contains("no unit"));
    assert!(run("what-if --shutdown -", &trace).refusal().contains("no shutdown"));
    assert!(run("what-if -", Boot::new().mark(500, 1, "x").text()).refusal().contains("end is not on record"));
    assert_eq!(run("what-if --cpus 0 -", &trace).status, 2);
}

#[test]
fn a_trace_with_lines_lost_doubled_or_retimed_never_crashes_a_replay() {
    let lines: Vec<_> = DEBIAN.lines().collect();
    for seed in 0..10 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut damaged = |line: &&str| match (line.split_once(" boot "), rng.u8(..40)) {
            (Some(_), 0) => String::new(),
            (Some(_), 1) => format!("{line}\n{line}\n"),
            (Some((_, rest)), 2) => format!("{} boot {rest}\n", rng.u64(..7_000_000_000)),
            _ => format!("{line}\n"),
        };
        let output = run("what-if --json -", lines.iter().map(&mut damaged).collect::<String>());
        assert!(output.status == 0 && output.json().is_array(), "seed {seed}: {}", output.errors);
    }
}
