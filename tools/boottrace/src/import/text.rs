//! Turns a file, however it was saved, into plain text.

use super::importer::Error;
use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A desktop's boot is about 10 MB.
const SIZE_MAX: u64 = 2 << 30;

pub fn read_text(path: &Path) -> Result<String, Error> {
    let file = File::open(path)?;
    text_of(&file, file.metadata()?.len())
}

pub(super) fn text_of(input: impl Read, size: u64) -> Result<String, Error> {
    let mut bytes = Vec::new();
    if size <= SIZE_MAX {
        bytes.reserve(size as usize);
        input.take(SIZE_MAX + 1).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > SIZE_MAX {
        return Err(Error::TooLarge);
    }
    match encoding_rs::UTF_8.decode(&bytes).0 {
        // Most files are plain UTF-8, and need no second copy.
        Cow::Borrowed(text) if text.len() == bytes.len() => Ok(String::from_utf8(bytes).unwrap_or_default()),
        text => Ok(text.into_owned()),
    }
}

/// Removes colours, cursor movements, window titles and padding, and makes a lone CR end a line.
pub(super) fn without_terminal_codes(text: String) -> String {
    let bytes = text.as_bytes();
    let lone_return = || memchr::memchr_iter(b'\r', bytes).any(|at| !matches!(bytes.get(at + 1), Some(b'\n') | None));
    if memchr::memchr2(0x1b, 0, bytes).is_none() && !lone_return() {
        return text;
    }
    let mut plain = Plain(String::with_capacity(text.len()));
    for line in text.split_inclusive(['\n', '\r']) {
        let body = line.trim_end_matches(['\n', '\r']);
        // A parser for each line, so that a sequence that was cut short swallows no more than its own.
        vte::Parser::new().advance(&mut plain, body.as_bytes());
        plain.0.extend((body.len() < line.len()).then_some('\n'));
    }
    plain.0
}

/// Keeps all but the escape sequences and the NULs.
struct Plain(String);

impl vte::Perform for Plain {
    fn print(&mut self, c: char) {
        self.0.push(c);
    }

    fn execute(&mut self, control: u8) {
        self.0.extend((control != 0).then_some(char::from(control)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sequence_that_is_cut_short_costs_only_its_own_line() {
        assert_eq!(without_terminal_codes("a\x1b]0;tit\n\x1b[1mb\tc\0é\x1b[\rd".into()), "a\nb\tcé\nd");
    }
}
