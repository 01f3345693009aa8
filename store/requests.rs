// SPDX-License-Identifier: GPL-2.0

//! Who asked for each work item and timer that is still to run. Any context may use it.
//!
//! The table has a fixed size. Nothing says when a request is cancelled, so a full *set* gives up its oldest.
//! Whoever swaps an entry's key for `BUSY` owns its words, until it releases the entry with another key.

use crate::sys::word::Word;
use core::ops::Deref;

/// The keys of a set fill a cache line.
const WAYS: usize = 8;
const FIELDS: usize = 3;
pub(crate) const SET_WORDS: usize = WAYS * (1 + FIELDS);

const FREE: u64 = 0;
const BUSY: u64 = 1;

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(crate) struct Request {
    pub(crate) asker: u64,
    pub(crate) time: u64,
    /// How long a timer had held it back by then.
    pub(crate) delay_ns: u64,
}

/// Its memory starts out zeroed, and is a whole number of sets.
pub(crate) struct Requests<M>(pub(crate) M);

/// The function is part of it, since an object that was cancelled and freed may share its address with a later one.
#[inline(always)]
pub(crate) fn key(object: usize, function: usize) -> u64 {
    (object as u64 ^ (function as u64).rotate_left(32)) | 2
}

impl<M: Deref<Target = [Word]>> Requests<M> {
    #[inline(always)]
    fn set(&self, key: u64) -> Option<(&[Word; WAYS], &[Word])> {
        let hash = (key ^ (key >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let index = (hash * (self.0.len() / SET_WORDS) as u64) >> 32;
        self.0.get(index as usize * SET_WORDS..)?.split_first_chunk()
    }

    /// Takes the place of any request with that key. The kernel keeps two callers with one key apart.
    #[inline(never)]
    pub(crate) fn put(&self, key: u64, request: Request) -> Option<()> {
        let (keys, entries) = self.set(key)?;
        let holding = |wanted: u64| Some((keys.iter().position(|key| key.get() == wanted)?, wanted));
        let oldest = || {
            let time = |way: &usize| entries.get(way * FIELDS + 1).map_or(0, Word::get);
            let way = (0..WAYS).min_by_key(time)?;
            Some((way, keys.get(way)?.get())).filter(|&(_, old)| old != BUSY)
        };
        let (way, old) = holding(key).or_else(|| holding(FREE)).or_else(oldest)?;
        let (entry, [asker, time, delay]) = (keys.get(way)?, entries.get(way * FIELDS..)?.first_chunk()?);
        // If another got there first, an earlier request with this key has gone too.
        entry.swap_if(old, BUSY).ok()?;
        asker.set(request.asker);
        time.set(request.time);
        delay.set(request.delay_ns);
        entry.set_release(key);
        Some(())
    }

    #[inline(never)]
    pub(crate) fn take(&self, key: u64) -> Option<Request> {
        let (keys, entries) = self.set(key)?;
        let way = keys.iter().position(|own| own.get() == key)?;
        let (entry, [asker, time, delay]) = (keys.get(way)?, entries.get(way * FIELDS..)?.first_chunk()?);
        entry.swap_if(key, BUSY).ok()?;
        let request = Request { asker: asker.get(), time: time.get(), delay_ns: delay.get() };
        entry.set_release(FREE);
        Some(request)
    }
}
