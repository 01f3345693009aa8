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
    let mut left = super::text::without_byte_order_mark(written);
    let lines = core::iter::from_fn(move || {
        let line;
        (line, left) = (!left.is_empty()).then(|| split_once(left, b'\n').unwrap_or((left, b"")))?;
        Some(line.trim_ascii())
    });
    lines.filter(|line| !line.is_empty()).map(parse_line)
}

#[inline(always)]
fn parse_line(line: &[u8]) -> Marker<'_> {
    match split_once(line, b':').map(|(process, event)| (process.trim_ascii_end(), event)) {
        Some((process, event)) if process.len() <= PROCESS_MAX => {
            Marker { process: (!process.is_empty()).then_some(process), event: event.trim_ascii_start() }
        }
        _ => Marker { process: None, event: line },
    }
}

/// What comes before and after the first `separator`. It looks at eight bytes at a time.
#[inline(always)]
fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut left = text;
    let index = loop {
        let Some((word, rest)) = left.split_first_chunk() else {
            break left.iter().position(|&byte| byte == separator)?;
        };
        // The lowest bit that this leaves is in the first byte that was the separator.
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(separator));
        match differences.wrapping_sub(ONES) & !differences & (ONES << 7) {
            0 => left = rest,
            found => break found.trailing_zeros() as usize / 8,
        }
    };
    Some((text.get(..text.len() - left.len() + index)?, left.get(index + 1..)?))
}
