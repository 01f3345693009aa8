//! Turns a file, however it was saved, into plain text.

use super::importer::Error;
use std::borrow::Cow;
use std::io::{ErrorKind, Read};

/// The most text that is read, which is about 20 million events.
pub const SIZE_MAX: u64 = 2 << 30;
/// No trace or log has a longer line, even with the NULs that a crash leaves in a file.
const LINE_MAX: usize = 8 << 20;
const CHUNK: usize = 64 << 10;

/// Gives `take` all the text of `input`, some whole lines at a time. Only the very last may lack its end.
pub(super) fn read_lines(input: impl Read, mut take: impl FnMut(&str) -> Result<(), Error>) -> Result<(), Error> {
    let (mut input, compressed) = decompressed(input)?;
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let (mut bytes, mut text, mut size) = (vec![0; CHUNK], String::new(), 0);
    loop {
        let count = match input.read(&mut bytes) {
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) if !compressed || error.raw_os_error().is_some() => return Err(error.into()),
            // What came before the cut is as good as a plain file that was cut there.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && size > 0 => 0,
            Err(_) => return Err(Error::DamagedCompression),
        };
        size += count as u64;
        if size > SIZE_MAX {
            return Err(Error::TooLarge);
        }
        let unended = text.len();
        text.reserve(decoder.max_utf8_buffer_length(count).unwrap_or_default());
        // With that much room it takes every byte.
        let _ = decoder.decode_to_string(&bytes[..count], &mut text, count == 0);
        if count == 0 {
            return take(&text);
        }
        match memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[unended..]).map(|at| unended + at) {
            Some(last) => {
                // At worst this makes a blank line of the LF that follows a CR.
                text.replace_range(last..=last, "\n");
                take(&text[..=last])?;
                text.drain(..=last);
            }
            None if text.len() > LINE_MAX => return Err(Error::UnknownFormat),
            None => {}
        }
    }
}

/// Also says whether it was compressed.
fn decompressed<'a>(mut input: impl Read + 'a) -> Result<(Box<dyn Read + 'a>, bool), Error> {
    // niffler would report any failure to read these as a file that is too short.
    const MAGIC: usize = 5;
    let mut magic = Vec::new();
    let is_short = input.by_ref().take(MAGIC as u64).read_to_end(&mut magic)? < MAGIC;
    let whole = Box::new(std::io::Cursor::new(magic).chain(input));
    if is_short {
        return Ok((whole, false));
    }
    let (plain, format) = niffler::get_reader(whole).map_err(|_| Error::UnknownFormat)?;
    Ok((plain, format != niffler::Format::No))
}

/// Removes colours, cursor movements, window titles and padding, and makes a lone CR end a line.
pub(super) fn without_terminal_codes(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let lone_return = || memchr::memchr_iter(b'\r', bytes).any(|at| !matches!(bytes.get(at + 1), Some(b'\n') | None));
    if memchr::memchr2(0x1b, 0, bytes).is_none() && !lone_return() {
        return text.into();
    }
    let mut plain = Plain(String::with_capacity(text.len()));
    for line in text.split_inclusive(['\n', '\r']) {
        let body = line.trim_end_matches(['\n', '\r']);
        // A parser for each line, so that a sequence that was cut short swallows no more than its own.
        vte::Parser::new().advance(&mut plain, body.as_bytes());
        plain.0.extend((body.len() < line.len()).then_some('\n'));
    }
    plain.0.into()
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
        assert_eq!(without_terminal_codes("a\x1b]0;tit\n\x1b[1mb\tc\0é\x1b[\rd"), "a\nb\tcé\nd");
    }
}
