//! The load on the CPUs and the disks, as graphs.

use super::bar::rounded;
use super::style::Tone;
use crate::analysis::replay::count_cpus;
use crate::analysis::usage::{DiskUsage, Usage};
use crate::render::text::{counted, size};
use crate::timeline::{Timeline, Window};
use crate::trace::{Phase, SECOND};
use serde::Serialize;
use std::cmp::Reverse;

const DISKS_MAX: usize = 2;

#[derive(Serialize)]
pub struct Graph {
    pub title: String,
    /// What its layers and its height stand for.
    pub meaning: String,
    /// In milliseconds.
    pub start: f64,
    pub interval: f64,
    /// From the bottom up, each with a percentage of the height for each interval.
    pub layers: [(Tone, Vec<u8>); 2],
}

pub fn graphs(timeline: &Timeline, phase: Phase, window: Window) -> Vec<Graph> {
    let Some(Usage { start, interval, user, kernel, mut disks, .. }) = Usage::of(timeline, phase) else {
        return Vec::new();
    };
    let graph = |title, meaning, most: u64, layers: [(Tone, &[u64]); 2]| {
        let percent = |value: &u64| (*value as f64 * 100.0 / most.max(1) as f64).round().min(100.0) as u8;
        let layers = layers.map(|(tone, values)| (tone, values.iter().map(percent).collect()));
        Graph { title, meaning, start: rounded(start), interval: rounded(interval), layers }
    };
    let cpus = count_cpus(timeline, window.start..window.end);
    let (title, layers) =
        (format!("Load on {}", counted(cpus, "CPU")), [(Tone::Running, &*user), (Tone::Queued, &*kernel)]);
    let of_cpus =
        graph(title, "user time, with kernel time above it".to_owned(), interval.saturating_mul(cpus as u64), layers);

    let peak = |disk: &DiskUsage| {
        disk.read.iter().zip(&disk.written).map(|(read, written)| read.saturating_add(*written)).max().unwrap_or(0)
    };
    disks.sort_by_key(|disk| Reverse(peak(disk)));
    let of_disks = disks.iter().take(DISKS_MAX).filter(|disk| peak(disk) > 0).map(|disk| {
        let rate = size((peak(disk) as f64 * SECOND as f64 / interval as f64) as u64);
        let meaning = format!("reading, with writing above it, up to {rate} a second");
        graph(
            format!("Load on {}", disk.name),
            meaning,
            peak(disk),
            [(Tone::Io, &disk.read), (Tone::Sleeping, &disk.written)],
        )
    });
    [of_cpus].into_iter().chain(of_disks).collect()
}
