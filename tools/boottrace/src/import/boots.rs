//! Picks one boot from a file as it is read, and keeps no more of the others than it must.

use super::importer::Error;
use crate::trace::{self, Reader, SIGNATURE, Trace};
use std::collections::VecDeque;
use std::num::NonZeroIsize;

pub(super) struct Boots {
    nth: Option<isize>,
    /// How many traces have begun.
    count: usize,
    /// Those that may yet be the one. If the file ends here, it is the first of them.
    candidates: VecDeque<Result<Reader, trace::Error>>,
    /// The text so far, until a trace begins.
    other_text: String,
}

impl Boots {
    pub fn new(nth: Option<NonZeroIsize>) -> Self {
        Self { nth: nth.map(NonZeroIsize::get), count: 0, candidates: VecDeque::new(), other_text: String::new() }
    }

    pub fn read(&mut self, lines: &str) {
        let mut done = 0;
        for start in memchr::memmem::find_iter(lines.as_bytes(), SIGNATURE) {
            // A marker can quote the signature too, but then its line goes on.
            let version = &lines[start + SIGNATURE.len()..];
            let end = version.find(|c: char| c == '\n' || !(c.is_ascii_digit() || c.is_whitespace()));
            if end.is_none_or(|end| version[end..].starts_with('\n')) {
                self.extend(&lines[done..start]);
                done = start + SIGNATURE.len() + end.unwrap_or(version.len());
                self.begin(&lines[start..done]);
            }
        }
        self.extend(&lines[done..]);
    }

    fn begin(&mut self, signature: &str) {
        self.other_text = String::new();
        self.count += 1;
        if self.latest_is_candidate() {
            self.candidates.push_back(Reader::new(signature));
        }
        if self.candidates.len() > self.nth.unwrap_or(1).unsigned_abs() {
            self.candidates.pop_front();
        }
    }

    fn latest_is_candidate(&self) -> bool {
        usize::try_from(self.nth.unwrap_or(1)).map_or(true, |nth| nth == self.count)
    }

    fn extend(&mut self, lines: &str) {
        if self.count == 0 {
            self.other_text.push_str(lines);
        } else if let (true, Some(Ok(reader))) = (self.latest_is_candidate(), self.candidates.back_mut()) {
            reader.read(lines);
        }
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.other_text.len() + self.candidates.iter().flatten().map(Reader::size).sum::<usize>()
    }

    /// `import` finds the boots in a text that has no trace.
    pub fn finish(mut self, import: fn(String) -> Result<Vec<Trace>, Error>) -> Result<Trace, Error> {
        if self.count == 0 {
            let mut boots = import(self.other_text)?;
            return Ok(boots.swap_remove(index(boots.len(), self.nth)?));
        }
        index(self.count, self.nth)?;
        let reader = self.candidates.pop_front().ok_or(Error::TooFewBoots(self.count))?;
        Ok(reader.map_err(Error::Trace)?.finish())
    }
}

fn index(count: usize, nth: Option<isize>) -> Result<usize, Error> {
    let index = match nth {
        None if count == 1 => Some(0),
        None => return Err(Error::SeveralBoots(count)),
        Some(nth @ 1..) => Some(nth as usize - 1),
        Some(nth) => count.checked_add_signed(nth),
    };
    index.filter(|&index| index < count).ok_or(Error::TooFewBoots(count))
}
