//! The steps of a path. There can be millions, so what they have in common is kept once.

use super::step::{Place, Step};
use crate::trace::Nanos;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;

/// A step, which lasts until the next one starts.
#[derive(Clone, Copy)]
struct Entry {
    start: Nanos,
    row: u32,
    place: u32,
}

/// In time order, without gaps.
#[derive(Default)]
pub struct Steps {
    entries: Vec<Entry>,
    end: Nanos,
    /// For each thing and what it did: its first step, with the length of them all.
    rows: Vec<Step>,
    /// Each with the length of its steps.
    places: Vec<(Place, Nanos)>,
}

impl Steps {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Step> + ExactSizeIterator + Clone {
        (0..self.entries.len()).map(|index| self.step(self.entries[index], self.length(index)))
    }

    /// The same, each with a number that it shares with the other steps of its row.
    pub fn iter_with_rows(&self) -> impl Iterator<Item = (u32, Step)> {
        self.entries.iter().map(|entry| entry.row).zip(self.iter())
    }

    /// The place and the times of each step in some rows, with what `wanted` has for its row.
    pub(super) fn stretches<'a, T: Copy>(
        &'a self,
        wanted: &'a [Option<T>],
    ) -> impl Iterator<Item = (T, Place, Range<Nanos>)> + 'a {
        self.entries.iter().enumerate().filter_map(|(index, entry)| {
            let found = wanted[entry.row as usize]?;
            Some((found, self.places[entry.place as usize].0, entry.start..entry.start + self.length(index)))
        })
    }

    fn length(&self, index: usize) -> Nanos {
        self.entries.get(index + 1).map_or(self.end, |next| next.start) - self.entries[index].start
    }

    fn step(&self, Entry { start, row, place }: Entry, length: Nanos) -> Step {
        let place = self.places[place as usize].0;
        Step {
            start,
            length,
            guessed: if place.is_guess { length } else { 0 },
            place,
            ..self.rows[row as usize].clone()
        }
    }

    /// One step for each thing and what it did, in no order.
    pub fn rows(&self) -> &[Step] {
        &self.rows
    }

    /// The same, but one for each place that it did that in.
    pub fn rows_by_place(&self) -> impl Iterator<Item = Step> {
        let mut totals: FxHashMap<_, (Nanos, Nanos)> = FxHashMap::default();
        for (index, entry) in self.entries.iter().enumerate() {
            totals.entry((entry.row, entry.place)).or_insert((entry.start, 0)).1 += self.length(index);
        }
        // In time order, what each refers to is near that of the one before in memory.
        let mut totals: Vec<_> = totals.into_iter().collect();
        totals.sort_unstable_by_key(|&(_, (start, _))| start);
        totals.into_iter().map(|((row, place), (start, length))| self.step(Entry { start, row, place }, length))
    }

    /// How long the path is in each place.
    pub fn places(&self) -> &[(Place, Nanos)] {
        &self.places
    }
}

/// Collects steps, latest first.
#[derive(Default)]
pub(super) struct Backwards {
    steps: Steps,
    /// Indexes into the rows and the places.
    rows: HashTable<u32>,
    places: HashTable<u32>,
}

impl Backwards {
    pub fn push(&mut self, step: Step) {
        let Step { start, length, place, .. } = step;
        self.steps.end = (start + length).max(self.steps.end);
        let entry = Entry { start, place: self.place_index(place), row: self.row_index(step) };
        self.steps.places[entry.place as usize].1 += length;
        let row = &mut self.steps.rows[entry.row as usize];
        (row.start, row.length, row.place) = (start, row.length + length, place);
        row.guessed += if place.is_guess { length } else { 0 };
        self.steps.entries.push(entry);
    }

    fn place_index(&mut self, place: Place) -> u32 {
        let places = &mut self.steps.places;
        let at = |&index: &u32| places[index as usize].0;
        // The path usually stays in a place for some steps.
        if let Some(last) = self.steps.entries.last().filter(|last| at(&last.place) == place) {
            return last.place;
        }
        let hash = |place| FxBuildHasher.hash_one(place);
        let found = self.places.entry(hash(place), |index| at(index) == place, |index| hash(at(index)));
        let add = || {
            places.push((place, 0));
            places.len() as u32 - 1
        };
        *found.or_insert_with(add).get()
    }

    fn row_index(&mut self, step: Step) -> u32 {
        let rows = &mut self.steps.rows;
        let hash = |step: &Step| FxBuildHasher.hash_one(step.key());
        let at = |&index: &u32| &rows[index as usize];
        let found = self.rows.entry(hash(&step), |index| at(index).key() == step.key(), |index| hash(at(index)));
        let add = || {
            rows.push(Step { length: 0, guessed: 0, ..step });
            rows.len() as u32 - 1
        };
        *found.or_insert_with(add).get()
    }

    pub fn finish(mut self) -> Steps {
        self.steps.entries.reverse();
        self.steps
    }
}
