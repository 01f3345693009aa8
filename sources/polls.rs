// SPDX-License-Identifier: GPL-2.0

//! What a process that sleeps again and again is looking for, and who at last makes that.
//!
//! Hooks on every lookup would slow each boot, so they are armed only while something polls.

use super::{privacy::public_part, symbols::hash};
use crate::record::{event::Event, kind};
use crate::store::recorder::Recorder;
use crate::sys::hook::{Batch, Hook, OnReturn};
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::object::{Entry, FileName};
use crate::sys::work::{Job, OnDemand};
use crate::sys::FunctionHooks;
use crate::sys::{functions, here, lookup::Lookups, memory::Words, task::Task, word::Word};
use core::ops::RangeInclusive;
use kernel::{prelude::*, sync::Arc};

const SECOND: u64 = 1_000_000_000;
const SLEEP_NS: RangeInclusive<u64> = SECOND / 100..=10 * SECOND;
/// A poll is watched from its second sleep, once it has lasted so long.
const WATCHED_AFTER_NS: u64 = SECOND * 3 / 4;
/// The time that a round may take beside its sleep.
const CHECK_MAX_NS: u64 = 2 * SECOND;
const LOOKUPS_IN_A_ROUND: u64 = 64;
const POLLERS: usize = 127;
const NAMES: usize = 251;
/// So much of a file's last name tells it from others.
const NAME_BYTES: usize = 64;
/// Every start of a program looks in these, and a shell looks up a pattern that matched nothing.
const NOISE: [&[u8]; 6] = [b"/usr/", b"/lib", b"/bin/", b"/sbin/", b"/etc/ld.so", b"/proc/self"];

/// A process has one place. While its poll lasts, another that has the same place goes unwatched.
struct Poller<'a> {
    pid: &'a Word,
    began: &'a Word,
    over_at: &'a Word,
    /// The lookups that may still be recorded in this round.
    allowance: &'a Word,
}

struct Tables {
    recorder: Arc<Recorder>,
    pollers: Words,
    /// The hashes of the names that were missing. A name's place is its key in the trace.
    missing: Words,
    /// Keeps a key from saying anything about a private name.
    salt: u64,
    watched_until: Word,
}

impl Tables {
    fn poller(&self, pid: u32) -> Option<Poller<'_>> {
        let [pid, began, over_at, allowance] = self.pollers.get(pid as usize % POLLERS * 4..)?.first_chunk()?;
        Some(Poller { pid, began, over_at, allowance })
    }

    fn watched(&self, pid: u32, now: u64) -> Option<Poller<'_>> {
        self.poller(pid).filter(|own| own.pid.get() == pid.into() && now < own.over_at.get() && own.allowance.get() > 0)
    }

    /// The key of a file's last name, and its hash.
    fn key(&self, name: &[u8]) -> (usize, u64) {
        let hash = hash(name.get(..NAME_BYTES).unwrap_or(name));
        (((hash ^ self.salt).wrapping_mul(self.salt | 1) >> 32) as usize % NAMES, hash)
    }
}

pub(super) struct Polls {
    watch: OnDemand<Watch>,
    tables: Arc<Tables>,
}

impl Polls {
    pub(super) fn new(recorder: Arc<Recorder>) -> Result<Self> {
        let (pollers, missing) = (Words::zeroed(4 * POLLERS)?, Words::zeroed(NAMES)?);
        let salt = hash(&here::now().to_ne_bytes());
        let tables = Arc::new(Tables { recorder, pollers, missing, salt, watched_until: Word::new(0) }, GFP_KERNEL)?;
        let watch = Watch { tables: tables.clone(), hooks: boxed_mutex!(None)? };
        Ok(Self { watch: OnDemand::new(Arc::new(watch, GFP_KERNEL)?)?, tables })
    }

    /// `task` has just slept on purpose.
    pub(super) fn slept(&self, task: Task<'_>, length: u64, now: u64) -> Option<()> {
        // A runtime's own threads sleep all the time.
        (SLEEP_NS.contains(&length) && task.tid() == task.pid()).then_some(())?;
        let comm = task.comm();
        let pid =
            if comm.starts_with(b"sleep\0") || comm.starts_with(b"usleep\0") { task.parent() } else { task.pid() };
        let poller = self.tables.poller(pid)?;
        if now.saturating_sub(length) >= poller.over_at.get() {
            poller.pid.set(pid.into());
            poller.began.set(now.saturating_sub(length));
            poller.allowance.set(0);
        } else if poller.pid.get() != pid.into() {
            return None;
        } else if now >= poller.began.get() + WATCHED_AFTER_NS {
            poller.allowance.set(LOOKUPS_IN_A_ROUND);
            let was_watching = now < self.tables.watched_until.get();
            self.tables.watched_until.raise_to(now + length + CHECK_MAX_NS);
            if !was_watching {
                self.watch.ask();
            }
        }
        poller.over_at.set(now + CHECK_MAX_NS);
        Some(())
    }
}

/// Arms the hooks, and removes them when nothing polls any more.
struct Watch {
    tables: Arc<Tables>,
    hooks: BoxedMutex<Option<FunctionHooks>>,
}

impl Watch {
    fn arm(&self) -> Result<FunctionHooks> {
        let (mut lookups, mut located, mut batch) = (Lookups::default(), KVec::new(), Batch::default());
        let mut locate = |hook: Hook<Handler>| hook.locate(&mut lookups).ok();
        // The second is its older name.
        let open = locate(functions::do_file_open()).or_else(|| locate(functions::do_filp_open()));
        let [lookup, instantiate, rename] =
            [functions::filename_lookup(), functions::instantiate(), functions::rename()].map(locate);
        for hook in [open, lookup, instantiate, rename].into_iter().flatten() {
            located.push(hook, GFP_KERNEL)?;
        }
        batch.add(Handler(self.tables.clone()), located)?;
        FunctionHooks::arm(&mut batch)
    }
}

impl Job for Watch {
    fn run(&self) -> Option<u32> {
        // Code is not patched while the devices shut down.
        if self.tables.recorder.phases.is_final() {
            return None;
        }
        let (mut hooks, left) = (self.hooks.lock(), self.tables.watched_until.get().saturating_sub(here::now()));
        *hooks = (left > 0).then(|| hooks.take().or_else(|| self.arm().ok())).flatten();
        // A poll that began during the removal has asked for another run, which must not be put off.
        hooks.as_ref().map(|_| (left / 1_000_000) as u32 + 1)
    }
}

struct Handler(Arc<Tables>);

impl functions::OnLookup for Handler {
    /// The note has the poller.
    fn looks_up(&self, name: FileName) -> Option<(FileName, u32)> {
        here::with(|here| {
            let mut candidates = [here.task?.pid(), here.task?.parent()].into_iter();
            candidates.find(|&pid| self.0.watched(pid, here.origin.time).is_some()).map(|pid| (name, pid))
        })
    }
}

impl functions::OnEntry for Handler {
    fn appears(&self, entry: Entry<'_>) -> Option<(FileName, u32)> {
        let (key, hash) = self.0.key(entry.name(&mut [0; NAME_BYTES]));
        self.0.missing.get(key)?.swap_if(hash, 0).ok()?;
        self.0.recorder.record(Event::new(here::origin(), kind::Made { key: key as u32 }));
        None
    }
}

impl OnReturn for Handler {
    type Note = (FileName, u32);

    fn returned(&self, (name, pid): (FileName, u32), result: i32, _: usize) {
        let (origin, found, buffer) = (here::origin(), result != ENOENT.to_errno(), &mut [0; 256]);
        // What a child finds is mostly its own equipment.
        let Some(poller) = self.0.watched(pid, origin.time).filter(|_| !found || origin.tid == pid) else {
            return;
        };
        let path = name.text(buffer);
        if public_part(path).is_empty() || path.contains(&b'*') || NOISE.iter().any(|start| path.starts_with(start)) {
            return;
        }
        let (key, hash) = self.0.key(path.rsplit(|&byte| byte == b'/').find(|name| !name.is_empty()).unwrap_or(path));
        self.0.missing.get(key).filter(|_| !found).inspect(|missing| missing.set(hash));
        poller.allowance.set(poller.allowance.get().saturating_sub(1));
        self.0.recorder.record(Event::new(origin, kind::Lookup { path: public_part(path), found, key: key as u32 }));
    }
}
