//! A trace stored by a released version opens, whole, in every later one.
//!
//! The files in data/released are never edited or recorded again. These tests read them with a parser of their own,
//! and know the command only by its command line.

use serde_json::Value;
use std::collections::BTreeSet;
use std::process::{Command, Output};

/// A boot of Debian with planted faults, and its shutdown.
const TRACE: &str = "tests/data/released/debian.trace";
/// Three boots: one that ran out of room for waits, one whose shutdown hung, and one that was not traced.
const BOOTS: &str = "tests/data/released/boots";

fn run(arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_boottrace")).args(arguments.split(' ')).output().unwrap()
}

fn text(arguments: &str) -> String {
    let done = run(arguments);
    assert!(done.status.success(), "{arguments}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

fn json(arguments: &str) -> Value {
    serde_json::from_str(&text(arguments)).unwrap()
}

fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

fn nanos(ms: &Value) -> u64 {
    (ms.as_f64().unwrap() * 1e6).round() as u64
}

fn saved_boots() -> Vec<String> {
    let files = std::fs::read_dir(BOOTS).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    files.collect::<BTreeSet<_>>().into_iter().collect()
}

#[derive(Debug)]
struct Event<'a> {
    time: u64,
    tid: u64,
    kind: &'a str,
    fields: &'a str,
}

impl Event<'_> {
    fn field(&self, name: &str) -> &str {
        let is_a_start = |&(at, _): &(usize, &str)| at == 0 || self.fields[..at].ends_with(' ');
        let (at, _) = self.fields.match_indices(&format!("{name}=")).find(is_a_start).unwrap();
        let value = &self.fields[at + name.len() + 1..];
        value.strip_prefix('"').map_or(value.split(' ').next(), |quoted| quoted.split('"').next()).unwrap()
    }

    fn number(&self, name: &str) -> u64 {
        self.field(name).parse().unwrap()
    }
}

fn events(stored: &str) -> Vec<Event<'_>> {
    let lines = stored.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit()));
    lines
        .map(|line| {
            let [time, _, _, tid, kind, fields] = line.splitn(6, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            Event { time: time.parse().unwrap(), tid: tid.parse().unwrap(), kind, fields }
        })
        .collect()
}

/// Whether the JSON export has the event, or `None` for a kind that gets no row of its own.
fn is_exported(event: &Event, export: &Value) -> Option<bool> {
    let spans = |kind: &'static str| {
        let of_kind = items(&export["spans"]).iter().filter(move |span| span["kind"] == kind);
        of_kind.map(|span| (nanos(&span["start_ms"]), nanos(&span["start_ms"]) + nanos(&span["ms"]), span))
    };
    let has_span = |kind, start, end, name: &str| {
        spans(kind).any(|span| (span.0, span.1) == (start, end) && span.2["name"].as_str().unwrap().contains(name))
    };
    let recorded = |kind, name| has_span(kind, event.time, event.time + event.number("ns"), name);
    let is_now = |row: &&Value| nanos(&row["at_ms"]) == event.time;
    let stall = || items(&export["stalls"]).iter().filter(is_now).find(|stall| stall["tid"] == event.tid);
    let has_process = || spans("process").chain(spans("kthread")).any(|span| span.2["pid"] == event.tid);
    Some(match event.kind {
        "module" => recorded("module", event.field("module")),
        "initcall" => recorded("initcall", event.field("function")),
        "probe" => recorded("probe", event.field("device")),
        "firmware" => recorded("firmware", event.field("file")),
        "mount" => recorded("mount", event.field("path")),
        "barrier" => recorded("barrier", event.field("function")),
        "sleep" => recorded("sleep", event.field("caller")),
        "sync" => recorded("sync", event.field("source")),
        "remount" => recorded("remount", event.field("path")),
        "device" => recorded("device", event.field("device")),
        "stop" => recorded("stop", ""),
        // An unmount and the release of its file system make one span.
        "unmount" => spans("unmount").any(|span| span.0 <= event.time && event.time + event.number("ns") <= span.1),
        "call" => spans("function").any(|span| span.0 == event.time),
        "return" => has_span("function", event.time - event.number("ns"), event.time, event.field("function")),
        "enter" => spans("span").any(|span| span.0 == event.time && span.2["name"] == event.field("name")),
        "leave" => spans("span").any(|span| span.1 == event.time && span.2["name"] == event.field("name")),
        "deferral" => spans("deferred").any(|span| span.2["detail"] == event.field("reason")),
        "marker" | "stage" => {
            items(&export["markers"]).iter().filter(is_now).any(|marker| marker["process"] == event.field("process"))
        }
        "stall" => stall().is_some_and(|stall| nanos(&stall["ms"]) == event.number("age_ns")),
        "frame" => {
            stall().is_some_and(|stall| stall["stack"][event.number("depth") as usize] == event.field("function"))
        }
        "exec" | "command" => has_process(),
        "fork" if event.field("kernel") == "0" && event.number("pid") == event.tid => has_process(),
        _ => return None,
    })
}

#[test]
fn every_span_marker_stall_and_process_is_there_to_the_nanosecond() {
    let mut kinds = BTreeSet::new();
    for file in [TRACE, &saved_boots()[0], &saved_boots()[1]] {
        let (stored, export) = (std::fs::read_to_string(file).unwrap(), json(&format!("export --format json {file}")));
        for event in events(&stored) {
            if let Some(found) = is_exported(&event, &export) {
                assert!(found, "{file} lost {event:?}");
                kinds.insert(event.kind.to_owned());
            }
        }
    }
    assert_eq!(kinds.len(), 24, "{kinds:?}");
}

#[test]
fn every_wake_up_by_a_task_is_there() {
    let stored = std::fs::read_to_string(TRACE).unwrap();
    let by_a_task = events(&stored).into_iter().filter(|event| event.kind == "wait" && event.field("cause") == "task");
    let mut woken: Vec<_> = by_a_task.map(|event| (event.time - event.number("queued_ns")) / 1000).collect();
    let export = json(&format!("export --format perfetto {TRACE}"));
    let flows = items(&export["traceEvents"]).iter().filter(|event| event["flow_out"] == true);
    let mut exported: Vec<_> = flows.map(|event| event["ts"].as_u64().unwrap()).collect();
    woken.sort();
    exported.sort();
    assert!(woken.len() > 1000 && woken == exported, "{} stored, {} exported", woken.len(), exported.len());
}

#[test]
fn no_line_is_lost_and_the_report_tells_the_same_story() {
    let report = json(&format!("report --json {TRACE}"));
    assert_eq!(items(&report["losses"]).len(), 0, "{}", report["losses"]);
    assert_eq!((nanos(&report["boot"]["ms"]), &report["ending"]["how"]), (58_628_010_430, &"clean".into()));
    let phases = items(&report["boot"]["phases"]);
    assert!(phases.iter().map(|phase| &phase["name"]).eq(["kernel", "initramfs", "userspace"]));
    assert_eq!(nanos(&phases[0]["ms"]), 6_525_267_579);
    let report = text(&format!("report {TRACE}"));
    for culprit in ["/usr/bin/planted-stop", "stubborn.service", "/mnt/slow", "bt-broken", "bt/missing.bin"] {
        assert!(report.contains(culprit), "no {culprit} in {report}");
    }
    // Its deferral held nothing up, and so is no problem.
    assert!(text(&format!("blame --all {TRACE}")).contains("bt-consumer") && !report.contains("bt-consumer"));
    let markers = &json(&format!("export --format json {TRACE}"))["markers"];
    assert!(items(markers).iter().any(|marker| marker["text"] == r#"café "quoted" \ \x1b[2J \xff"#));
}

/// These need the kinds that get no row: the other waits, topics, cgroups, exits and signals.
#[test]
fn the_critical_paths_find_the_planted_faults() {
    let faults = [
        ("", "sleep in /scripts/init-premount/planted", None, 2990),
        ("", "sleep in /usr/bin/planted-slow", Some("planted.service"), 2990),
        ("", "bt-slow (bt_slow)", Some("planted.service"), 1500),
        ("", "bt-holdup", None, 1500),
        ("", "calibrate port 7", None, 1500),
        (" --shutdown", "sleep in /usr/bin/planted-stop", Some("later.service"), 4990),
        (" --shutdown", "/usr/bin/stubborn", Some("stubborn.service"), 3000),
        (" --shutdown", "/mnt/slow (slowfs)", Some("mnt-slow.mount"), 3000),
    ];
    let paths = ["", " --shutdown"].map(|phase| json(&format!("critical-path --json{phase} {TRACE}")));
    for (phase, name, unit, at_least_ms) in faults {
        let steps = items(&paths[usize::from(!phase.is_empty())]).iter();
        let own = steps.filter(|step| step["name"] == name && unit.is_none_or(|unit| step["unit"] == unit));
        let ms = own.map(|step| nanos(&step["ms"])).sum::<u64>() / 1_000_000;
        assert!((at_least_ms..at_least_ms + 400).contains(&ms), "{name} took {ms} ms");
    }
}

#[test]
fn every_view_opens_it() {
    let directory = tempfile::tempdir().unwrap();
    for view in ["blame", "blame --shutdown", "export --format csv", "export --format folded"] {
        assert!(text(&format!("{view} {TRACE}")).contains("/usr/bin/planted-s"), "{view}");
    }
    for chart in ["chart.html", "chart.svg"].map(|name| directory.path().join(name)) {
        text(&format!("chart -o {} {TRACE}", chart.display()));
        assert!(std::fs::read_to_string(chart).unwrap().contains("/usr/bin/planted-s"));
    }
    assert!(text(&format!("compare --base {} --new {TRACE}", saved_boots()[0])).contains("planted"));
}

#[test]
fn the_saved_boots_are_listed_in_order_and_found_by_number() {
    let (files, list) = (saved_boots(), json(&format!("list --json -D {BOOTS}")));
    assert_eq!((files.len(), items(&list).len()), (3, 3));
    for ((offset, file), listed) in (-2..).zip(&files).zip(items(&list)) {
        assert!(listed["offset"] == offset && listed["file"] == **file, "{listed}");
        assert!(file.ends_with(&format!("-{}.trace", listed["boot_id"].as_str().unwrap())));
        assert_eq!(listed["boot_ms"].is_number(), offset < 0, "{listed}");
    }
    for (offset, file) in [(-2, &files[0]), (1, &files[0]), (-1, &files[1])] {
        let by_number = json(&format!("export --format json -D {BOOTS} -b {offset}"));
        assert!(by_number == json(&format!("export --format json {file}")), "-b {offset}");
    }
}

#[test]
fn each_saved_boot_says_how_it_went() {
    let short_of_room = json(&format!("--json -D {BOOTS} -b -2"));
    assert_eq!(short_of_room["ending"]["how"], "clean");
    let losses = short_of_room["losses"].to_string();
    assert!(losses.contains("waits were not recorded") && !losses.contains("damaged"), "{losses}");

    let hung = &json(&format!("--json -D {BOOTS} -b -1"))["ending"];
    assert!(hung["how"] == "reset" && hung["in_progress"][0]["name"] == "bt-stuck (bt_stuck)", "{hung}");
    assert!(hung["in_progress"][0]["stack"].to_string().contains("hang_for_ever"), "{hung}");

    let untraced = run(&format!("-D {BOOTS} -b 0"));
    assert_eq!(untraced.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&untraced.stderr).contains("not traced"));
}
