// SPDX-License-Identifier: GPL-2.0

//! Splits what a user wrote into markers.

/// The longest process name, in bytes.
pub(crate) const PROCESS_MAX: usize = 23;

/// One `process:event` line.
#[derive(PartialEq, Debug)]
pub(crate) struct Marker<'a> {
    /// `None` stands for the writer's own name.
    pub(crate) process: Option<&'a [u8]>,
    pub(crate) event: &'a [u8],
}

/// The markers of one write: one for each line that is not blank.
pub(crate) fn parse(written: &[u8]) -> impl Iterator<Item = Marker<'_>> {
    let text = super::text::without_byte_order_mark(written);
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).map(parse_line)
}

fn parse_line(line: &[u8]) -> Marker<'_> {
    let mut parts = line.splitn(2, |&byte| byte == b':');
    match (parts.next().map(<[u8]>::trim_ascii_end), parts.next()) {
        (Some(process), Some(event)) if process.len() <= PROCESS_MAX => {
            Marker { process: (!process.is_empty()).then_some(process), event: event.trim_ascii_start() }
        }
        _ => Marker { process: None, event: line },
    }
}
