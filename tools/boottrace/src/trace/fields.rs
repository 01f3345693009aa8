//! The `key=value` pairs that end each line of a trace.

use super::text::harmless;
use std::borrow::Cow;
#[derive(Clone, Copy, Default)]
pub struct Fields<'a>(pub &'a str);

impl<'a> Iterator for Fields<'a> {
    /// A key, and its value without quotes.
    type Item = (&'a str, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let position = |text: &str, wanted: u8| text.bytes().position(|byte| byte == wanted);
        let (key, rest) = self.0.split_at(position(self.0, b'=')?);
        let (rest, end) = rest[1..].strip_prefix('"').map_or((&rest[1..], b' '), |quoted| (quoted, b'"'));
        let (value, rest) = rest.split_at(position(rest, end).unwrap_or(rest.len()));
        self.0 = rest.get(1..).unwrap_or_default();
        Some((key.trim_ascii(), value))
    }
}

impl<'a> Fields<'a> {
    pub fn raw(mut self, key: &str) -> Option<&'a str> {
        self.find(|field| field.0 == key).map(|field| field.1)
    }

    pub fn text(self, key: &str) -> String {
        unquoted(self.raw(key).unwrap_or_default()).into_owned()
    }

    /// A count or a time. It is small enough that a few of them can be added.
    pub fn number(self, key: &str) -> u64 {
        self.raw(key).and_then(number).unwrap_or(0)
    }
}

/// A value that is safe to print. Escaped control characters stay escaped.
pub fn unquoted(value: &str) -> Cow<'_, str> {
    // With no early exit, this looks at many bytes at once.
    if value.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte) & (byte != b'\\')) {
        return value.into();
    }
    harmless(value).replace("\\x22", "\"").replace("\\x5c", "\\").into()
}

const NUMBER_LIMIT: u64 = 1 << 60;

pub fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|&number| number < NUMBER_LIMIT)
}

/// The number that `text` begins with, and the rest.
pub(super) fn leading_number(text: &str) -> Option<(u64, &str)> {
    let (mut number, mut length) = (0, 0);
    for digit in text.bytes().take_while(u8::is_ascii_digit) {
        (number, length) = (number * 10 + u64::from(digit - b'0'), length + 1);
        if number >= NUMBER_LIMIT {
            return None;
        }
    }
    (length > 0).then(|| (number, &text[length..]))
}

pub(super) fn write_number(line: &mut String, prefix: &str, number: u64) {
    line.push_str(prefix);
    line.push_str(itoa::Buffer::new().format(number));
}
