//! Reads any file that can stand for a trace, as people save them.

mod dump;
pub mod kernel_log;
mod log;

use crate::text::counted;
use crate::trace::{SIGNATURE, Trace};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroIsize;
use std::path::Path;

/// A desktop's boot is about 10 MB.
const SIZE_MAX: u64 = 2 << 30;

/// Reads the file at `path`, or standard input for `-`. `nth` picks one of several boots in it.
pub fn read(path: &Path, nth: Option<NonZeroIsize>) -> Result<Trace> {
    let read = || parse(if path == "-".as_ref() as &Path { text_of(io::stdin(), 0)? } else { read_text(path)? }, nth);
    read().with_context(|| path.display().to_string())
}

pub fn read_text(path: &Path) -> Result<String> {
    let file = File::open(path).map_err(crate::live::explain_denial)?;
    text_of(&file, file.metadata()?.len())
}

fn text_of(input: impl Read, size: u64) -> Result<String> {
    let mut bytes = Vec::new();
    if size <= SIZE_MAX {
        bytes.reserve(size as usize);
        input.take(SIZE_MAX + 1).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > SIZE_MAX {
        bail!("it is over the limit of 2 GiB; cut it down to the boot that you want");
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn parse(text: String, nth: Option<NonZeroIsize>) -> Result<Trace> {
    let text = without_terminal_codes(text);
    let starts: Vec<_> =
        memchr::memmem::find_iter(text.as_bytes(), SIGNATURE).filter(|&start| is_signature(&text[start..])).collect();
    if !starts.is_empty() {
        return Trace::parse(text, choose(starts, nth)?);
    }

    let mut boots = kernel_log::boots(&text)?;
    if boots.is_empty() {
        boots = log::boots(&text);
    }
    if boots.is_empty() {
        bail!(match text.trim() {
            "" => "it is empty",
            text if text.contains("Linux version ") => {
                "this kernel log has no initcall times and no shutdown table; boot with initcall_debug log_buf_len=4M"
            }
            _ =>
                "it is not a trace; give a copy of /proc/boottrace/events, a boottrace log, a console capture with \
                  the shutdown table, or dmesg from a boot with initcall_debug",
        });
    }
    choose(boots, nth)
}

/// A marker can quote the signature too, but then its line goes on.
fn is_signature(text: &str) -> bool {
    text[SIGNATURE.len()..].chars().take_while(|&c| c != '\n').all(|c| c.is_ascii_digit() || c.is_whitespace())
}

fn choose<T>(mut boots: Vec<T>, nth: Option<NonZeroIsize>) -> Result<T> {
    let count = boots.len();
    let index = match nth.map(NonZeroIsize::get) {
        None if count == 1 => Some(0),
        None => bail!("it holds {count} boots; pick one with --nth 1 to --nth {count}, or --nth -1 for the last"),
        Some(nth @ 1..) => Some(nth as usize - 1),
        Some(nth) => count.checked_add_signed(nth),
    };
    match index.filter(|&index| index < count) {
        Some(index) => Ok(boots.swap_remove(index)),
        None => bail!("it holds only {}", counted(count, "boot")),
    }
}

/// Removes colours, cursor movements, window titles and padding, and makes a lone CR end a line.
fn without_terminal_codes(text: String) -> String {
    let bytes = text.as_bytes();
    let lone_return = || memchr::memchr_iter(b'\r', bytes).any(|at| !matches!(bytes.get(at + 1), Some(b'\n') | None));
    if memchr::memchr2(0x1b, 0, bytes).is_none() && !lone_return() {
        return text;
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '\x1b' => match rest.next_if(|&c| c != '\n') {
                Some('[') => {
                    while rest.next_if(|c| (' '..='?').contains(c)).is_some() {}
                    rest.next_if(|c| ('@'..='~').contains(c));
                }
                Some(']' | 'P') => {
                    while rest.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\n')).is_some() {}
                    rest.next_if_eq(&'\x07');
                }
                Some('(' | ')') => _ = rest.next_if(|&c| c != '\n'),
                _ => {}
            },
            '\0' => {}
            '\r' => plain.push('\n'),
            c => plain.push(c),
        }
    }
    plain
}
