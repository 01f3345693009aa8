//! The time in the firmware and the loader, as the views show it.

mod common;

use common::{DEBIAN, run};
use serde_json::json;

fn with_info(fields: &str) -> String {
    DEBIAN.replacen("\ninfo ", &format!("\ninfo {fields} "), 1)
}

#[test]
fn the_report_gives_it_one_line_above_a_boot_that_keeps_its_length() {
    let plain = run("report -", DEBIAN).out;
    let boot = plain.lines().find(|line| line.starts_with("Boot: ")).unwrap();
    assert!(!plain.contains("Before the kernel"));
    for (fields, line) in [
        ("firmware_ns=2500000000 loader_ns=750000000", "3.250 s = firmware 2.500 s + loader 750 ms"),
        ("before_kernel_ns=3250000000", "3.250 s in the firmware and the loader"),
        ("loader_ns=750000000", "loader 750 ms, after an unknown time in the firmware"),
    ] {
        let report = run("report -", with_info(fields)).out;
        assert!(report.contains(&format!("\n\nBefore the kernel: {line}\n{boot}\n")), "{report}");
        assert!(report.lines().count() <= 24);
    }
}

#[test]
fn the_chart_has_it_under_its_heading() {
    let chart = tempfile::Builder::new().suffix(".svg").tempfile().unwrap();
    run(&format!("chart -o {} -", chart.path().display()), with_info("before_kernel_ns=3250000000"));
    assert!(std::fs::read_to_string(chart.path()).unwrap().contains("UTC. Before the kernel: 3.250 s in the firmware"));
}

#[test]
fn the_list_has_a_column_for_it_once_a_boot_has_it() {
    let directory = tempfile::tempdir().unwrap();
    let list_with = |name: &str, trace: &str| {
        std::fs::write(directory.path().join(name), trace).unwrap();
        run(&format!("list -D {}", directory.path().display()), "").out
    };
    assert!(!list_with("00000002-0a.trace", DEBIAN).contains("before"));
    let list = list_with("00000004-0b.trace", &with_info("before_kernel_ns=3250000000"));
    let end = list.find("before").unwrap() + "before".len();
    let column: Vec<_> = list.lines().map(|line| line[end - 10..end].trim()).collect();
    assert_eq!(column, ["before", "", "3.250 s"]);
}

#[test]
fn json_has_null_for_each_part_that_is_not_known() {
    let shown = |fields| run("report --json -", with_info(fields)).json()["before_kernel"].clone();
    assert_eq!(
        shown("firmware_ns=2500000000 loader_ns=750000000 before_kernel_by=fpdt"),
        json!({"ms": 3250.0, "firmware_ms": 2500.0, "loader_ms": 750.0, "timed_by": "fpdt"})
    );
    assert_eq!(
        shown("before_kernel_ns=3250000000 before_kernel_by=sundial"),
        json!({"ms": 3250.0, "firmware_ms": null, "loader_ms": null, "timed_by": "other"})
    );
    for nonsense in ["loader_ns=0", "loader_ns=-4", "before_kernel_ns=18446744073709551615", "firmware_ns=5"] {
        assert_eq!(shown(nonsense), json!(null));
    }
}
