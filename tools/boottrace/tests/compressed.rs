//! Compressed files, and files that are too large.

mod common;
use common::{DEBIAN, Output, run};
use niffler::{Format, Level};
use std::process::Command;

fn compressed(text: &str, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    niffler::get_writer(Box::new(&mut bytes), format, Level::One).unwrap().write_all(text.as_bytes()).unwrap();
    bytes
}

const FORMATS: [Format; 3] = [Format::Gzip, Format::Xz, Format::Zstd];

#[test]
fn a_compressed_trace_reads_as_the_plain_one() {
    let expected = run("report -", DEBIAN).out;
    let mut saved = Vec::new();
    boottrace::import::parse(DEBIAN.into(), None).unwrap().write_compressed(&mut saved).unwrap();
    assert!(saved.len() < DEBIAN.len() / 4);
    for bytes in FORMATS.map(|format| compressed(DEBIAN, format)).into_iter().chain([saved]) {
        assert_eq!(run("report -", bytes).out, expected);
    }
}

#[test]
fn a_compressed_file_that_is_cut_is_a_cut_trace_and_a_damaged_one_is_refused() {
    for format in FORMATS {
        let mut bytes = compressed(DEBIAN, format);
        assert!(run("report -", &bytes[..bytes.len() / 2]).out.contains("the trace is cut off"), "{format:?}");
        assert!(run("report -", &bytes[..8]).refusal().contains("cut off or damaged"), "{format:?}");
        bytes[5..200].fill(0xff);
        assert!(run("report -", bytes).refusal().contains("cut off or damaged"), "{format:?}");
    }
}

#[test]
fn a_full_disk_fails_a_compressed_write() {
    let trace = boottrace::import::parse("boottrace-events 1\nend\n".into(), None).unwrap();
    assert!(trace.write_compressed(&mut &mut [0; 10][..]).is_err());
}

/// Pipes what the shell's `source` prints into `boottrace ARGUMENTS -`, which has 64 MiB of address space.
fn in_little_memory(source: &str, arguments: &str) -> Output {
    let script = format!("({source}) 2>/dev/null | (ulimit -v 65536; exec $0 {arguments} -)");
    Output::of(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_boottrace")]).output().unwrap())
}

#[test]
fn what_memory_cannot_hold_is_refused() {
    let forks = "echo boottrace-events 1; yes '1 boot 0 2 fork comm=\"a\" pid=2 parent=1'";
    let fits_until_analysed = format!("({forks}) | head -n 250000");
    for source in ["yes 'a line of some log'", "yes 'a line of some log' | gzip -1", forks, &fits_until_analysed] {
        assert!(in_little_memory(source, "report").refusal().contains("too large for the"), "{source}");
    }
    assert!(in_little_memory("cat /dev/zero", "report").refusal().contains("not a trace"));
    assert_eq!(in_little_memory("cat tests/data/debian.trace", "report").status, 0);
}
