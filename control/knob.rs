// SPDX-License-Identifier: GPL-2.0

//! What all files in sysfs have in common: their modes, their limits and how they refuse.

use super::readers::{copy_from, Readers};
use crate::record::text::{prefix, Escaped};
use crate::sys::sysfs::{Attribute, OpenFile, SysfsDirectory};
use crate::sys::{memory::Text, print::refusal};
use core::fmt::{Display, Write};
use core::ops::RangeInclusive;
use kernel::{page::PAGE_SIZE, prelude::*, sync::Arc};

pub(crate) enum Read<T> {
    Never,
    /// A line that anyone may read.
    Public(fn(&T) -> Result<Text>),
    /// Any amount of text, for root only.
    Private(fn(&T) -> Result<Text>),
}

/// A file that acts on a `T`.
pub(crate) struct Knob<T> {
    pub(crate) name: &'static CStr,
    pub(crate) read: Read<T>,
    pub(crate) write: Option<fn(&T, Written<'_>) -> Result>,
}

/// What was written to a knob.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    knob: &'static CStr,
    pub(crate) bytes: &'a [u8],
    /// It came from a parameter, before the modules that it may name are loaded.
    pub(crate) at_boot: bool,
}

impl<'a> Written<'a> {
    pub(crate) fn parameter(knob: &'static CStr, bytes: &'a [u8]) -> Self {
        Self { knob, bytes, at_boot: true }
    }

    /// One of its words.
    pub(crate) fn part(self, bytes: &'a [u8]) -> Self {
        Self { bytes, ..self }
    }

    /// Logs why the write is refused, and passes `error` on.
    pub(crate) fn refuse(self, error: Error, cause: impl Display) -> Error {
        refusal(error, format_args!("{}: {cause}", Escaped(self.knob.to_bytes())))
    }

    pub(crate) fn number(self, range: RangeInclusive<u32>) -> Result<u32> {
        let text = self.bytes.trim_ascii();
        let shown = Escaped(prefix(text, 32));
        parse_number(text, &range).map_err(|error| match error {
            _ if error == EINVAL => self.refuse(error, format_args!("\"{shown}\" is not a number")),
            _ => self.refuse(error, format_args!("{shown} is not from {} to {}", range.start(), range.end())),
        })
    }
}

/// Fails with `EINVAL` if `text` is no number, and with `ERANGE` if it is the wrong one.
pub(crate) fn parse_number(text: &[u8], range: &RangeInclusive<u32>) -> Result<u32> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Err(EINVAL);
    }
    core::str::from_utf8(text)
        .ok()
        .and_then(|text| text.parse().ok())
        .filter(|number| range.contains(number))
        .ok_or(ERANGE)
}

/// The text of a knob that holds one value.
pub(crate) fn line(value: impl Display) -> Result<Text> {
    Text::written_by(|out| writeln!(out, "{value}"))
}

pub(crate) struct Bound<T: 'static> {
    knob: &'static Knob<T>,
    target: Arc<T>,
    readers: Arc<Readers>,
}

/// Puts `knobs` in `directory`.
pub(crate) fn add_all<T: Send + Sync>(
    directory: &mut SysfsDirectory<Bound<T>>,
    knobs: &'static [Knob<T>],
    target: &Arc<T>,
) -> Result {
    let readers = Arc::new(Readers::new()?, GFP_KERNEL)?;
    for knob in knobs {
        let (readable, long) = match knob.read {
            Read::Never => (0, false),
            Read::Public(_) => (0o444, false),
            Read::Private(_) => (0o400, true),
        };
        let mode = readable | if knob.write.is_some() { 0o200 } else { 0 };
        directory.add(knob.name, mode, long, Bound { knob, target: target.clone(), readers: readers.clone() })?;
    }
    Ok(())
}

impl<T: Send + Sync> Attribute for Bound<T> {
    fn read(&self, file: Option<OpenFile>, offset: usize, buffer: &mut [u8]) -> Result<usize> {
        let (Read::Public(render) | Read::Private(render)) = self.knob.read else {
            return Err(EACCES);
        };
        match file {
            Some(file) => self.readers.read(file, offset, buffer, || render(&self.target)),
            None => Ok(copy_from(&render(&self.target)?, offset, buffer)),
        }
    }

    fn write(&self, bytes: &[u8]) -> Result {
        let written = Written { knob: self.knob.name, bytes, at_boot: false };
        if bytes.len() >= PAGE_SIZE {
            return Err(written.refuse(EMSGSIZE, format_args!("a write must be under {PAGE_SIZE} bytes")));
        }
        self.knob.write.ok_or(EACCES)?(&self.target, written)
    }
}
