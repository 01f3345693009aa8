//! What charts are made of.

use super::style::Tone;
use crate::trace::{Nanos, milliseconds};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A longer text is cut, so that names cannot make a page huge.
const TEXT_MAX: usize = 1000;

/// An index into a page's texts. The first is empty.
pub type TextId = usize;

/// Times are in milliseconds.
#[derive(Clone, Default)]
pub struct Bar {
    pub start: f64,
    pub length: f64,
    pub tone: Tone,
    pub name: TextId,
    pub details: TextId,
    pub is_unfinished: bool,
    /// The one of the longest steps that it is a part of.
    pub finding: Option<usize>,
    pub span: Option<SpanFacts>,
}

#[derive(Clone, Serialize)]
pub struct SpanFacts {
    pub kind: TextId,
    pub unit: TextId,
    #[serde(rename = "onPath")]
    pub on_path: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub daemon: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<f64>,
    /// Each a heading and its text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more: Vec<(TextId, TextId)>,
}

/// As an array, since there are thousands.
impl Serialize for Bar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { start, length, tone, name, details, is_unfinished, finding, span } = self;
        (start, length, tone, name, details, is_unfinished, finding, span).serialize(serializer)
    }
}

impl Bar {
    pub fn end(&self) -> f64 {
        self.start + self.length
    }
}

/// In milliseconds, to the microsecond.
pub fn rounded(time: Nanos) -> f64 {
    (milliseconds(time) * 1000.0).round() / 1000.0
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Texts {
    pub all: Vec<String>,
    #[serde(skip)]
    ids: FxHashMap<String, TextId>,
}

impl Default for Texts {
    fn default() -> Self {
        Self { all: vec![String::new()], ids: FxHashMap::from_iter([(String::new(), 0)]) }
    }
}

impl Texts {
    pub fn id(&mut self, text: &str) -> TextId {
        let text = text.char_indices().nth(TEXT_MAX).map_or(text, |(end, _)| &text[..end]);
        self.ids.get(text).copied().unwrap_or_else(|| {
            self.all.push(text.to_owned());
            *self.ids.entry(text.to_owned()).or_insert(self.all.len() - 1)
        })
    }

    pub fn bar(&mut self, (start, end): (Nanos, Nanos), tone: Tone, name: &str, details: &str) -> Bar {
        let (name, details) = (self.id(name), self.id(details));
        Bar { start: rounded(start), length: rounded(end - start), tone, name, details, ..Bar::default() }
    }
}

#[derive(Serialize)]
pub struct Group {
    pub title: String,
    /// Whether it starts unfolded.
    pub open: bool,
    /// Each in time order, with no overlaps.
    pub rows: Vec<Vec<Bar>>,
}

/// Puts each bar in the first row where it overlaps no other.
pub fn pack(mut bars: Vec<Bar>) -> Vec<Vec<Bar>> {
    bars.sort_by(|a, b| a.start.total_cmp(&b.start).then(b.length.total_cmp(&a.length)));
    let micros = |ms: f64| (ms * 1000.0).round() as i64;
    let (mut rows, mut busy, mut free) =
        (Vec::<Vec<Bar>>::new(), BinaryHeap::<Reverse<(i64, usize)>>::new(), BinaryHeap::new());
    for bar in bars {
        while let Some(Reverse((_, row))) = busy.peek().copied().filter(|first| first.0.0 <= micros(bar.start)) {
            busy.pop();
            free.push(Reverse(row));
        }
        let row = free.pop().map_or(rows.len(), |Reverse(row)| row);
        rows.resize_with(rows.len().max(row + 1), Vec::new);
        busy.push(Reverse((micros(bar.end()), row)));
        rows[row].push(bar);
    }
    rows
}
