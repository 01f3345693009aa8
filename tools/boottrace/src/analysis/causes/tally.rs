//! Sums by key.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub struct Tally<K>(BTreeMap<K, u64>);

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord> FromIterator<(K, u64)> for Tally<K> {
    fn from_iter<I: IntoIterator<Item = (K, u64)>>(amounts: I) -> Self {
        let mut tally = Self::default();
        amounts.into_iter().for_each(|(key, amount)| tally.add(key, amount));
        tally
    }
}

impl<K: Ord> Tally<K> {
    pub fn add(&mut self, key: K, amount: u64) {
        let sum = self.0.entry(key).or_default();
        *sum = sum.saturating_add(amount);
    }

    pub fn total(&self) -> u64 {
        self.0.values().fold(0, |total, &sum| total.saturating_add(sum))
    }

    /// Largest first.
    pub fn ranked(self) -> Vec<(K, u64)> {
        let mut sums: Vec<_> = self.0.into_iter().collect();
        sums.sort_by_key(|sum| Reverse(sum.1));
        sums
    }

    pub fn largest(self) -> Option<(K, u64)> {
        self.0.into_iter().rev().max_by_key(|sum| sum.1)
    }
}
