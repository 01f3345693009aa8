//! The time in the firmware and the boot loader.

use super::text::duration;
use crate::trace::{BeforeKernel, Split, milliseconds};
use serde::Serialize;

pub fn line(time: BeforeKernel) -> String {
    let parts = match time.split {
        Split::Both { firmware, loader } => {
            format!("{} = firmware {} + loader {}", duration(firmware + loader), duration(firmware), duration(loader))
        }
        Split::OnlySum(sum) => format!("{} in the firmware and the loader", duration(sum)),
        Split::OnlyLoader(loader) => format!("loader {}, after an unknown time in the firmware", duration(loader)),
    };
    format!("Before the kernel: {parts}")
}

#[derive(Serialize)]
pub struct Json {
    ms: Option<f64>,
    firmware_ms: Option<f64>,
    loader_ms: Option<f64>,
    timed_by: &'static str,
}

pub fn json(BeforeKernel { split, timed_by }: BeforeKernel) -> Json {
    Json {
        ms: split.sum().map(milliseconds),
        firmware_ms: split.firmware().map(milliseconds),
        loader_ms: split.loader().map(milliseconds),
        timed_by: timed_by.label(),
    }
}
