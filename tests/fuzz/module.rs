//! The module's own parsers and renderers, for a target to include at its root.

#[macro_export]
macro_rules! module_sources {
    () => {
        module_files!("../..", std);

        /// A record must stay one line that cannot drive a terminal, in the log and in a trace.
        fn check_rendering(event: record::event::Event<'_>) {
            use output::log;
            for line in [log::Clock::default().row(event).to_string(), line_of(&event)] {
                assert!(!line.contains(char::is_control), "{line:?}");
            }
        }
    };
}
