//! Runs the command on a file.

use boottrace::render::chart::{svg, Page};
use boottrace::{cli::Cli, import, timeline::Timeline};
use clap::Parser;

const VIEWS: [&str; 13] = [
    "report",
    "blame --all",
    "what-if",
    "what-if --shutdown --cpus 2",
    "blame --shutdown --json",
    "critical-path",
    "critical-path --shutdown",
    "critical-path --units",
    "critical-path --to .service",
    "export --format perfetto",
    "export --format folded",
    "export --format csv",
    "compare --base FILE --new",
];

/// Shows the file in one view, which its length picks.
///
/// An error is an answer. A panic, a hang, or output that could drive a terminal is a finding.
pub fn explain(content: &[u8]) {
    let file = format!("/tmp/boottrace-fuzz-{}", std::process::id());
    std::fs::write(&file, content).unwrap();
    let mut out = Vec::new();
    match VIEWS.get(content.len() % (VIEWS.len() + 1)) {
        Some(view) => {
            let line = format!("boottrace {view} FILE").replace("FILE", &file);
            let _ = Cli::parse_from(line.split_whitespace()).run(&mut out);
        }
        None => {
            let timeline = import::read(file.as_ref(), None).ok().and_then(|trace| Timeline::new(&trace).ok());
            if let Some(page) = timeline.and_then(|timeline| Page::new(&timeline, false, boottrace::advice::list).ok())
            {
                svg::write(&mut out, &page).unwrap();
            }
        }
    }
    std::fs::remove_file(file).unwrap();
    assert!(!String::from_utf8(out).unwrap().contains(|c: char| c.is_control() && !"\n\t".contains(c)));
}

/// Plain mutation almost never leaves a number that is huge and still valid, so every third one here does.
pub fn mutate(data: &mut [u8], size: usize, limit: usize, seed: u32) -> usize {
    const EXTREMES: [u64; 6] = [0, 1, u32::MAX as u64, i64::MAX as u64, 1 << 63, u64::MAX];
    let seed = seed as usize;
    let start = (seed / 18 % size.max(1)..size).find(|&at| data[at].is_ascii_digit()).filter(|_| seed % 3 == 0);
    let Some(start) = start else {
        return libfuzzer_sys::fuzzer_mutate(data, size, limit);
    };
    let end = (start..size).find(|&at| !data[at].is_ascii_digit()).unwrap_or(size);
    let changed = [&data[..start], EXTREMES[seed / 3 % 6].to_string().as_bytes(), &data[end..size]].concat();
    let size = changed.len().min(limit);
    data[..size].copy_from_slice(&changed[..size]);
    size
}
