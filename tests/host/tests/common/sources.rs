//! Brings the module's own files into a host program.

/// Defines the module's `sys::word` over the standard library's atomics, or over loom's.
#[macro_export]
macro_rules! words_from {
    ($library:ident) => {
        #[allow(dead_code)]
        mod sys {
            pub mod word {
                use $library::sync::atomic::{fence, AtomicU64, Ordering::*};

                #[derive(Default)]
                pub struct Word(AtomicU64);

                impl Word {
                    pub fn new(value: u64) -> Self {
                        Self(AtomicU64::new(value))
                    }
                    pub fn get(&self) -> u64 {
                        self.0.load(Relaxed)
                    }
                    pub fn set(&self, value: u64) {
                        self.0.store(value, Relaxed)
                    }
                    pub fn get_acquire(&self) -> u64 {
                        self.0.load(Acquire)
                    }
                    pub fn add(&self, value: u64) -> u64 {
                        self.0.fetch_add(value, Relaxed)
                    }
                    pub fn subtract_release(&self, value: u64) {
                        self.0.fetch_sub(value, Release);
                    }
                    pub fn swap_if(&self, old: u64, new: u64) -> Result<(), u64> {
                        self.0.compare_exchange(old, new, AcqRel, Relaxed).map(drop)
                    }
                }

                pub fn acquire_fence() {
                    fence(Acquire)
                }

                pub fn release_fence() {
                    fence(Release)
                }

                pub fn zeroed(count: usize) -> Vec<Word> {
                    (0..count).map(|_| Word::new(0)).collect()
                }
            }
        }
    };
}

/// Compiles some of the module's files into the test.
#[macro_export]
macro_rules! module_files {
    ($($name:ident = $path:literal),* $(,)?) => {$(
        #[allow(dead_code)]
        #[path = $path]
        mod $name;
    )*};
}
