//! CPU times and the load over time, for programs.

use crate::analysis::usage::Usage;
use crate::trace::{Nanos, milliseconds};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Json<'a> {
    start_ms: f64,
    interval_ms: f64,
    user_ms: Vec<f64>,
    kernel_ms: Vec<f64>,
    disks: Vec<Disk<'a>>,
    units: Vec<Unit<'a>>,
}

#[derive(Serialize)]
struct Disk<'a> {
    name: &'a str,
    file_system: Option<&'a str>,
    read_bytes: &'a [u64],
    written_bytes: &'a [u64],
    busy_ms: Option<Vec<f64>>,
}

#[derive(Serialize)]
struct Unit<'a> {
    name: &'a str,
    cpu_ms: f64,
}

pub(super) fn json(usage: &Usage) -> Json<'_> {
    let times = |times: &[Nanos]| times.iter().copied().map(milliseconds).collect();
    let disks = usage.disks.iter().map(|disk| Disk {
        name: &disk.name,
        file_system: disk.file_system.as_deref(),
        read_bytes: &disk.read,
        written_bytes: &disk.written,
        busy_ms: disk.busy.as_deref().map(times),
    });
    Json {
        start_ms: milliseconds(usage.start),
        interval_ms: milliseconds(usage.interval),
        user_ms: times(&usage.user),
        kernel_ms: times(&usage.kernel),
        disks: disks.collect(),
        units: usage.units.iter().map(|(name, time)| Unit { name, cpu_ms: milliseconds(*time) }).collect(),
    }
}
