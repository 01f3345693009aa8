// SPDX-License-Identifier: GPL-2.0

//! One snapshot for each reader of a long sysfs file.
//!
//! sysfs says nothing when a file is opened or closed. So a snapshot is taken at a file's first
//! read, and holds a reference to the file, which tells when everyone else has let go of it.

use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::work::{Job, Work};
use crate::sys::{errno, memory::Text, sysfs::OpenFile, vector::retain};
use kernel::{prelude::*, sync::Arc};

/// How long the snapshot of a reader that left early can outlast it.
const SWEEP_MS: u32 = 20;
const FINISHED_MAX: usize = 64;

struct Reader {
    file: OpenFile,
    text: Text,
}

#[derive(Default)]
struct State {
    active: KVec<Reader>,
    /// The addresses and final offsets of the files that were last read to the end. Their references
    /// are dropped at once, so that `umount /sys` can follow `cat`, but they may ask for more again.
    finished: KVec<(usize, usize)>,
}

struct Shared(BoxedMutex<State>);

impl Job for Shared {
    fn run(&self) -> Option<u32> {
        let mut state = self.0.lock();
        retain(&mut state.active, |reader| reader.file.is_shared());
        (!state.active.is_empty()).then_some(SWEEP_MS)
    }
}

pub(crate) struct Readers(Work<Shared>);

impl Readers {
    pub(crate) fn new() -> Result<Self> {
        Work::new(Arc::new(Shared(boxed_mutex!(State::default())?), GFP_KERNEL)?).map(Self)
    }

    /// Fills `buffer` from `file`'s snapshot. A read from the start takes a new one with `render`.
    pub(crate) fn read(
        &self,
        file: OpenFile,
        offset: usize,
        buffer: &mut [u8],
        render: impl FnOnce() -> Result<Text>,
    ) -> Result<usize> {
        let address = file.address();
        let is_this = |reader: &Reader| reader.file.address() == address;
        let mut state = self.0.job().0.lock();

        if offset == 0 || !state.active.iter().any(is_this) {
            if offset != 0 && state.finished.contains(&(address, offset)) {
                return Ok(0);
            }
            retain(&mut state.finished, |&(finished, _)| finished != address);
            retain(&mut state.active, |reader| !is_this(reader));
            state.active.push(Reader { file, text: render()? }, GFP_KERNEL)?;
            self.0.schedule(SWEEP_MS);
        }

        let text = &state.active.iter().find(|reader| is_this(reader)).ok_or_else(errno::stale)?.text;
        let count = copy_from(text, offset, buffer);
        if count == 0 {
            if state.finished.len() == FINISHED_MAX {
                state.finished.remove(0)?;
            }
            state.finished.push((address, offset), GFP_KERNEL)?;
            retain(&mut state.active, |reader| !is_this(reader));
        }
        Ok(count)
    }
}

/// Copies `text` from `offset` on into `buffer`, and returns how much there was room for.
pub(crate) fn copy_from(text: &[u8], offset: usize, buffer: &mut [u8]) -> usize {
    let rest = text.get(offset..).unwrap_or_default();
    buffer.iter_mut().zip(rest).map(|(to, from)| *to = *from).count()
}
