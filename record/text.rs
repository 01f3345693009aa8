// SPDX-License-Identifier: GPL-2.0

//! Cutting and escaping text that nobody has vouched for.

use core::fmt::{self, Display, Write};

/// What ends a text that was cut.
pub(crate) const ELLIPSIS: &str = "...";

/// The longest start of `text` that fits in `limit` bytes and splits no UTF-8 character.
pub(crate) fn prefix(text: &[u8], limit: usize) -> &[u8] {
    let continues = |index: usize| text.get(index).is_some_and(|byte| byte & 0xc0 == 0x80);
    // A character has at most three continuation bytes. More of them are invalid anyway.
    let end = (limit.saturating_sub(3)..=limit).rev().find(|&index| !continues(index));
    text.get(..end.unwrap_or(limit)).unwrap_or(text)
}

/// The items of a list with commas or white space between them.
pub(crate) fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    without_byte_order_mark(list)
        .split(|&byte| byte == b',' || byte.is_ascii_whitespace())
        .filter(|item| !item.is_empty())
}

pub(crate) fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Text shown with `\xNN` for each byte that is not part of a harmless character.
pub(crate) struct Escaped<'a>(pub(crate) &'a [u8]);

/// Like [`Escaped`], and `"` and `\` are escaped too, so that it can be quoted and read back.
pub(crate) struct Quotable<'a>(pub(crate) &'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        escape(out, self.0, moves_the_cursor)
    }
}

impl Display for Quotable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        escape(out, self.0, |c| moves_the_cursor(c) || c == '"' || c == '\\')
    }
}

/// A record's string, as the words of its kind show it.
#[derive(Clone, Copy)]
pub(crate) struct Shown<'a> {
    before: &'static str,
    text: &'a [u8],
    ellipsis: &'static str,
}

impl<'a> Shown<'a> {
    pub(crate) fn new(text: &'a [u8], ellipsis: &'static str) -> Self {
        Self { before: "", text, ellipsis }
    }

    /// `otherwise`, if it is empty.
    pub(crate) fn or(self, otherwise: &'static str) -> Self {
        Self { before: if self.text.is_empty() { otherwise } else { self.before }, ..self }
    }

    /// With `before` in front, unless it is empty.
    pub(crate) fn after(self, before: &'static str) -> Self {
        Self { before: if self.text.is_empty() { self.before } else { before }, ..self }
    }

    /// Of a cgroup's path: the outermost part that is not one of systemd's slices, which names the unit.
    pub(crate) fn unit(self) -> Self {
        let mut parts = self.text.split(|&byte| byte == b'/');
        Self { text: parts.find(|part| !part.is_empty() && !part.ends_with(b".slice")).unwrap_or_default(), ..self }
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}{}", self.before, Escaped(self.text), self.ellipsis)
    }
}

/// Nanoseconds, shown as seconds.
pub(crate) struct Seconds(pub(crate) u64);

impl Display for Seconds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.0 / 1_000_000;
        write!(out, "{}.{:03} s", milliseconds / 1000, milliseconds % 1000)
    }
}

/// Control characters, Unicode's line separators, and the marks that reorder a line.
fn moves_the_cursor(c: char) -> bool {
    matches!(c, '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(out: &mut impl Write, text: &[u8], special: impl Fn(char) -> bool) -> fmt::Result {
    fn hex(out: &mut impl Write, bytes: &[u8]) -> fmt::Result {
        bytes.iter().try_for_each(|byte| write!(out, "\\x{byte:02x}"))
    }
    for chunk in text.utf8_chunks() {
        let mut rest = chunk.valid();
        while let Some((index, c)) = rest.char_indices().find(|&(_, c)| special(c)) {
            out.write_str(rest.get(..index).unwrap_or_default())?;
            hex(out, c.encode_utf8(&mut [0; 4]).as_bytes())?;
            rest = rest.get(index + c.len_utf8()..).unwrap_or_default();
        }
        out.write_str(rest)?;
        hex(out, chunk.invalid())?;
    }
    Ok(())
}

/// A value followed by spaces up to a width in bytes, like C's `%-24s`.
pub(crate) struct Padded<T>(pub(crate) T, pub(crate) usize);

impl<T: Display> Display for Padded<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        struct Counting<'a, 'b>(&'a mut fmt::Formatter<'b>, usize);
        impl Write for Counting<'_, '_> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.1 = self.1.saturating_add(text.len());
                self.0.write_str(text)
            }
        }
        let mut counting = Counting(out, 0);
        write!(counting, "{}", self.0)?;
        let spaces = self.1.saturating_sub(counting.1);
        write!(out, "{:spaces$}", "")
    }
}

/// Up to `N` bytes of text on the stack. What does not fit is left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Line<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> Line<N> {
    pub(crate) fn joined(parts: &[&[u8]]) -> Self {
        let mut line = Self::default();
        parts.iter().for_each(|part| line.push(part));
        line
    }

    pub(crate) fn formatted(text: fmt::Arguments<'_>) -> Self {
        let mut line = Self::default();
        // Writing to a line cannot fail.
        let _ = line.write_fmt(text);
        line
    }

    /// The text up to its first NUL, which a full line lacks.
    pub(crate) fn c_str(&self) -> &core::ffi::CStr {
        core::ffi::CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, text: &[u8]) {
        match self.bytes.get_mut(self.length..).and_then(|free| free.get_mut(..text.len())) {
            Some(room) => {
                room.copy_from_slice(text);
                self.length += text.len();
            }
            None => self.fill_up(text),
        }
    }

    /// [`Self::push`], for a caller that should be small rather than quick.
    #[inline(never)]
    pub(crate) fn add(&mut self, text: &[u8]) {
        self.push(text);
    }

    #[cold]
    #[inline(never)]
    fn fill_up(&mut self, text: &[u8]) {
        self.bytes.iter_mut().skip(self.length).zip(text).for_each(|(free, &byte)| *free = byte);
        self.length = N;
    }

    /// Quicker than `core::fmt`. A number that does not fit is left out.
    pub(crate) fn push_number(&mut self, mut number: u64) {
        let end = self.length + if number < 10 { 1 } else { number.ilog10() as usize + 1 };
        if let Some(digits) = self.bytes.get_mut(self.length..end) {
            for digit in digits.iter_mut().rev() {
                (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
            }
            self.length = end;
        }
    }

    /// [`Quotable`], and quick where there is nothing to escape.
    pub(crate) fn push_quotable(&mut self, text: &[u8]) {
        if text.iter().all(|&byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
            self.push(text);
        } else {
            let _ = write!(self, "{}", Quotable(text));
        }
    }

    pub(crate) fn clear(&mut self) {
        self.length = 0;
    }
}

impl<const N: usize> Default for Line<N> {
    fn default() -> Self {
        Self { bytes: [0; N], length: 0 }
    }
}

impl<const N: usize> Write for Line<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

impl<const N: usize> core::ops::Deref for Line<N> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes.get(..self.length).unwrap_or_default()
    }
}
