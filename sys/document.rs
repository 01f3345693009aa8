// SPDX-License-Identifier: GPL-2.0

//! The text of an open file. A long one is written a piece at a time, as it is read.

use super::memory::Text;
use kernel::prelude::*;

pub(crate) trait Pieces: Send + 'static {
    /// Appends piece number `index`, the same each time. Returns false if there is none. May sleep.
    fn write(&self, index: usize, out: &mut Text) -> Result<bool>;
}

pub(crate) struct Document {
    /// `None` if `text` is all that there is.
    pieces: Option<KBox<dyn Pieces>>,
    /// The piece before number `next`, and where in the document it starts.
    text: Text,
    start: usize,
    next: usize,
}

impl From<Text> for Document {
    fn from(text: Text) -> Self {
        Self { pieces: None, text, start: 0, next: 0 }
    }
}

impl Document {
    pub(crate) fn new(pieces: impl Pieces) -> Result<Self> {
        Ok(Self { pieces: Some(KBox::new(pieces, GFP_KERNEL)?), ..Text::default().into() })
    }

    /// Some of the text from `offset` on. It is empty only at the end.
    pub(super) fn at(&mut self, offset: usize) -> Result<&[u8]> {
        if let Some(pieces) = &self.pieces {
            if offset < self.start {
                (self.start, self.next) = (0, 0);
                self.text.clear();
            }
            while offset - self.start >= self.text.len() {
                self.start += self.text.len();
                self.text.clear();
                if !pieces.write(self.next, &mut self.text).inspect_err(|_| self.text.clear())? {
                    break;
                }
                self.next += 1;
            }
        }
        Ok(self.text.get(offset - self.start..).unwrap_or_default())
    }

    pub(super) fn length(&mut self) -> Result<usize> {
        self.at(usize::MAX)?;
        Ok(self.start + self.text.len())
    }
}
