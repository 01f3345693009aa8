//! Imported logs: the module's, the kernel's, and console captures.
#![no_main]

mod command;

libfuzzer_sys::fuzz_target!(|log: &[u8]| command::explain(log));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, limit: usize, seed: u32| {
    command::mutate(data, size, limit, seed)
});
