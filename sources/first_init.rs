// SPDX-License-Identifier: GPL-2.0

//! The first exec of PID 1, which ends the kernel's part of the boot. It came before any module
//! could load, but the kernel logged it.

use crate::record::{event::Event, kind::InitExec, text::Line};
use crate::store::{recorder::Recorder, rows::KERNEL};
use crate::sys::{kernel_log, origin::Origin};

pub(super) fn record(recorder: &Recorder) {
    // The kernel tries several paths, and the last is the one that ran.
    if let Some((time, path)) = kernel_log::find_last(parse) {
        let origin = Origin { time: time.saturating_add_signed(recorder.clock_offsets.log), cpu: 0, tid: 1 };
        recorder.record(Event::row(origin, [1, 0, 0, 0], InitExec { process: KERNEL, path: &path }));
    }
}

/// `[    3.792790] Run /init as init process`, perhaps with a caller's id after the time.
fn parse(line: &[u8]) -> Option<(u64, Line<80>)> {
    let number = |digits: &[u8]| core::str::from_utf8(digits.trim_ascii_start()).ok()?.parse::<u64>().ok();
    let line = line.strip_suffix(b" as init process\n")?.strip_prefix(b"[")?;
    let (prefix, rest) = line.split_at_checked(line.iter().position(|&byte| byte == b'R')?)?;
    let path = rest.strip_prefix(b"Run ")?;
    let mut time = prefix.split(|&byte| byte == b'.' || byte == b']');
    let microseconds = number(time.next()?)?.checked_mul(1_000_000)?.checked_add(number(time.next()?)?)?;
    Some((microseconds.checked_mul(1000)?, Line::joined(&[path])))
}
