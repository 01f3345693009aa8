//! The module's own parsers and renderers, for a target to include at its root.

#[macro_export]
macro_rules! module_sources {
    () => {
        words_from!(std);
        module_files!(
            event = "../../event.rs",
            kind = "../../kind.rs",
            log = "../../log.rs",
            table = "../../table.rs",
            text = "../../text.rs",
            trace = "../../trace.rs",
        );

        /// A record must stay one line that cannot drive a terminal, in the log and in a trace.
        fn check_rendering(event: event::Stored<'_>) {
            for line in
                [log::Clock::default().row(event).to_string(), trace::EventLine { phase: "boot", event }.to_string()]
            {
                assert!(!line.contains(char::is_control), "{line:?}");
            }
        }
    };
}
