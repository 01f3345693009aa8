//! Where a thread's running went, and who had its CPU while it was queued. Both are estimates, from samples.

use super::stretch::Stretch;
use super::tally::Tally;
use super::users;
use crate::timeline::Timeline;
use crate::timeline::load::Sample;
use crate::timeline::losses::Loss;
use crate::timeline::threads::{Cause, Name, Who};
use crate::trace::{MILLISECOND, Nanos};
use std::path::Path;

/// Fewer say too little of the whole.
const SAMPLES_MIN: usize = 5;
const BUSY_SHARE: Nanos = 4;
const FUNCTIONS_MIN: usize = 3;
/// In less queueing than this, the samples may all have fallen elsewhere by chance.
const IDLE_MIN: Nanos = 200 * MILLISECOND;
/// This bounds the search. A sum of preemptions that took longer to gather is too small a share to matter.
const PREEMPTED_WITHIN_MAX: Nanos = 10_000 * MILLISECOND;
const FILES: &str = "files";
const PRINTERS: [&str; 2] = ["console_unlock", "vprintk_emit"];
const GATHERERS: [&str; 2] = ["wait_for_random_bytes", "try_to_generate_entropy"];
/// The starts of the names in the kernel's decompressors.
const DECOMPRESSORS: [&str; 14] = [
    "lzma",
    "xz_",
    "dict_",
    "rc_",
    "bcj_",
    "ZSTD_",
    "HUF_",
    "FSE_",
    "BIT_",
    "zlib_inflate",
    "inflate_",
    "LZ4_decompress",
    "lzo1x_decompress",
    "bunzip2",
];

pub struct Ran {
    pub user: Nanos,
    pub kernel: Nanos,
    /// What took much of the kernel's time, if one thing did.
    pub mostly: Option<(Errand, Nanos)>,
    /// The directory that most of its files were in, if it was busy with files.
    pub directory: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Errand {
    Console,
    Decompression,
    Entropy,
    Function(Name),
    /// The module's word for a sort of system call, or for page faults.
    Word(Name),
}

pub struct Behind {
    /// Longest first.
    pub rivals: Vec<(Who, Nanos)>,
    /// For so long it was kept off a CPU that had nothing else to do.
    pub idle: Nanos,
}

pub fn is_printing(function: &str) -> bool {
    PRINTERS.contains(&function)
}

fn share(whole: Nanos, part: u64, of: u64) -> Nanos {
    (u128::from(whole) * u128::from(part) / u128::from(of.max(1))) as Nanos
}

/// Whether nearly all of that time came after the module loaded, before which there are no samples.
fn is_sampled(timeline: &Timeline, stretches: impl Iterator<Item = Stretch>) -> bool {
    let loaded = timeline.loaded.unwrap_or(0);
    let parts = stretches.map(|Stretch { start, end, .. }| (end.min(loaded).saturating_sub(start), end - start));
    let (before, all) = parts.fold((0, 0), |sums, part| (sums.0 + part.0, sums.1 + part.1));
    before <= all / 4
}

/// A thread's preemptions are not placed within its runs, so `stretches` has both.
pub fn ran(timeline: &Timeline, stretches: impl Iterator<Item = Stretch> + Clone, length: Nanos) -> Option<Ran> {
    let own = stretches.clone().flat_map(|Stretch { thread, start, end }| {
        timeline.load.samples_in(start, end).iter().filter(move |sample| sample.thread == Some(thread))
    });
    let own: Vec<_> = own.collect();
    let errands: Tally<_> = own.iter().filter_map(|sample| Some((sample.errand.clone()?, sample.length))).collect();
    let sampled = own.iter().fold(0, |sum: Nanos, sample| sum.saturating_add(sample.length));
    // With interrupts off, one sample stands for a long time.
    if length == 0 || !is_sampled(timeline, stretches.clone()) || (own.len() < SAMPLES_MIN && sampled < length / 2) {
        return None;
    }
    let (in_kernel, kernel) = (errands.total(), share(length, errands.total(), sampled));
    let errand = errands.largest().filter(|(word, time)| *time >= in_kernel / 3 && &**word != "kernel");
    let is_of_files = errand.as_ref().is_some_and(|(word, _)| &**word == FILES);
    let errand = errand.map(|(word, time)| (Errand::Word(word), share(kernel, time, in_kernel)));
    Some(Ran {
        user: length - kernel,
        kernel,
        mostly: dominant_function(&own, kernel).or(errand),
        directory: is_of_files.then(|| directory(timeline, stretches)).flatten(),
    })
}

/// The same for a thread that is off the path, if it had a CPU for a fair part of `stretch`.
pub fn busy(timeline: &Timeline, stretch: Stretch) -> Option<Ran> {
    let samples = timeline.load.samples_in(stretch.start, stretch.end).iter();
    let own = samples.filter(|sample| sample.thread == Some(stretch.thread));
    let length = own.fold(0, |sum: Nanos, sample| sum.saturating_add(sample.length)).min(stretch.end - stretch.start);
    ran(timeline, [stretch].into_iter(), length).filter(|_| length >= (stretch.end - stretch.start) / BUSY_SHARE)
}

/// The deepest that holds two thirds of the files.
fn directory(timeline: &Timeline, stretches: impl Iterator<Item = Stretch>) -> Option<String> {
    let files = &timeline.load.open_files;
    let own = stretches.flat_map(|Stretch { thread, start, end }| {
        let later = files[files.partition_point(|file| file.0 <= start)..].iter();
        // A script always has itself open.
        let own = later.take_while(move |file| file.0 <= end).filter(move |file| file.1 == thread);
        own.filter(move |file| file.2 != timeline.threads.program(thread, file.0)).map(|file| Path::new(&*file.2))
    });
    let own: Vec<_> = own.collect();
    let directories = own.iter().flat_map(|path| path.ancestors()).filter(|path| path.parent().is_some());
    let counts = directories.map(|path| (path, 1)).collect::<Tally<_>>().ranked().into_iter();
    let usual = counts.filter(|&(_, count)| count as usize >= FUNCTIONS_MIN.max(own.len() * 2 / 3));
    usual.map(|(path, _)| path.display().to_string()).max_by_key(String::len)
}

fn dominant_function(samples: &[&Sample], kernel: Nanos) -> Option<(Errand, Nanos)> {
    let functions = || samples.iter().filter_map(|sample| sample.function.as_ref());
    let sort = |name: &Name| match () {
        () if is_printing(name) => Errand::Console,
        () if GATHERERS.iter().any(|start| name.starts_with(start)) => Errand::Entropy,
        () if DECOMPRESSORS.iter().any(|start| name.starts_with(start)) => Errand::Decompression,
        () => Errand::Function(name.clone()),
    };
    let sorts: Tally<_> = functions().map(|(name, weight)| (sort(name), *weight)).collect();
    let (total, (errand, weight)) = (sorts.total(), sorts.largest()?);
    let seen = functions().filter(|function| sort(&function.0) == errand).count();
    let is_one_long_call = samples.iter().any(|sample| sample.function.is_some() && sample.length >= kernel / 2);
    let least = if matches!(errand, Errand::Function(_)) { total / 2 } else { total / 3 };
    (weight >= least && (seen >= FUNCTIONS_MIN || is_one_long_call)).then(|| (errand, share(kernel, weight, total)))
}

/// Each of `stretches` says whether it is one of queueing. They hold `queued` of that in all.
pub fn behind(
    timeline: &Timeline,
    stretches: impl Iterator<Item = (bool, Stretch)> + Clone,
    queued: Nanos,
) -> Option<Behind> {
    if !is_sampled(timeline, stretches.clone().filter_map(|(is_queued, stretch)| is_queued.then_some(stretch))) {
        return None;
    }
    let others = stretches.filter_map(|(is_queued, Stretch { thread, start, end })| {
        let waits = &timeline.threads[thread].waits;
        let index = waits.partition_point(|wait| wait.end < end);
        let wait = waits.get(index).filter(|_| is_queued)?;
        // Preemptions are recorded as one sum, and came anywhere since the wait before.
        let since = waits[..index].last().map_or(timeline.threads[thread].born, |before| before.end);
        let (from, to, weight) = match wait.cause {
            Cause::Cpu => (
                since.max(wait.end.saturating_sub(PREEMPTED_WITHIN_MAX)).min(wait.woken),
                wait.end,
                (end - start, wait.end - wait.woken),
            ),
            _ => (start, end, (1, 1)),
        };
        let samples = timeline.load.samples_in(from, to).iter();
        let samples = samples.filter(move |sample| sample.cpu == wait.cpu && sample.thread != Some(thread));
        Some(samples.map(move |sample| (sample, share(sample.length, weight.0, weight.1))))
    });
    let (mut sampled, mut count) = (0 as Nanos, 0);
    let others = others.flatten().inspect(|other| (sampled, count) = (sampled.saturating_add(other.1), count + 1));
    let rivals = users::ranked(timeline, others.filter_map(|(sample, time)| Some((sample.thread?, sample.time, time))));
    let is_all_seen = !timeline.losses.iter().any(Loss::is_of_load) && !timeline.load.samples.is_empty();
    let idle = if is_all_seen && queued >= IDLE_MIN && sampled < queued / 2 { queued - sampled } else { 0 };
    // What was sampled stands for all of the time, if there is enough of it.
    let whole = if idle == 0 && sampled >= queued / 2 { queued } else { sampled };
    let rivals = rivals.into_iter().map(|(who, time)| (who, share(whole, time, sampled))).collect();
    (idle > 0 || count >= SAMPLES_MIN || (count > 0 && sampled >= queued / 2)).then_some(Behind { rivals, idle })
}
