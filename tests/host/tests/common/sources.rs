//! Brings the module's own files into a host program.

/// Compiles in, at their own paths, those of the module's files that need no kernel. `$root` leads to the
/// checkout, and `$library` supplies the atomics: `std`, or `loom`.
#[macro_export]
macro_rules! module_files {
    ($root:literal, $library:ident) => {
        #[allow(dead_code, unfulfilled_lint_expectations)]
        #[path = $root]
        mod from_the_module {
            pub mod record;
            pub mod table;

            pub mod sys {
                use $library::sync::atomic;
                pub mod origin;
                pub mod word;

                pub mod extents {
                    use std::sync::OnceLock;

                    pub struct Extents<const N: usize>([OnceLock<Vec<super::word::Word>>; N]);

                    impl<const N: usize> Extents<N> {
                        pub fn new() -> Self {
                            Self([const { OnceLock::new() }; N])
                        }

                        pub fn get(&self, index: usize) -> Option<&[super::word::Word]> {
                            self.0.get(index)?.get().map(Vec::as_slice)
                        }

                        pub fn add(&self, index: usize, words: usize) -> Option<()> {
                            self.0.get(index)?.set(super::super::super::zeroed(words)).ok()
                        }
                    }
                }

                pub mod vector {
                    pub fn sort<T: Ord>(items: &mut [T]) {
                        items.sort();
                    }

                    pub fn filled<T: Copy>(value: T, count: usize) -> Option<Vec<T>> {
                        Some(vec![value; count])
                    }
                }
            }

            pub mod store {
                pub mod buffer;
                pub mod losses;
                pub mod open_spans;
                pub mod requests;
                pub mod slots;
                pub mod sorting;
                pub mod thinning;
                pub mod reserved {
                    pub mod region;
                }
            }

            pub mod sources {
                pub mod privacy;
                pub mod probe_list;
            }

            pub mod ktrace {
                pub mod pattern;
            }

            pub mod output {
                pub mod log;
                pub mod trace_line;
            }
        }
        use from_the_module::*;

        #[allow(dead_code)]
        fn zeroed(count: usize) -> Vec<sys::word::Word> {
            (0..count).map(|_| sys::word::Word::new(0)).collect()
        }

        /// An event's line in a trace, without its end.
        #[allow(dead_code)]
        fn line_of(event: &record::event::Event<'_>) -> String {
            let mut line = Default::default();
            output::trace_line::write_event(&mut line, "boot", event);
            std::str::from_utf8(&line).unwrap().strip_suffix('\n').unwrap().to_owned()
        }

        /// What a slot of so many words holds once `record` is in it.
        #[allow(dead_code)]
        fn slot_with(record: &impl table::Record, words: usize) -> Vec<u8> {
            let words = zeroed(words);
            record.encode(&mut table::SlotWriter::new(&words));
            words.iter().flat_map(|word| word.get().to_le_bytes()).collect()
        }
    };
}
