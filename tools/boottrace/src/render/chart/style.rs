//! The colours, and the escaping, that the page and the SVG share.

use crate::trace::text::harmless;
use serde::Serialize;

/// What a bar's colour says.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Running,
    Queued,
    Sleeping,
    Io,
    Untraced,
    Unexplained,
    /// On the flame chart: it is waiting for what is drawn on top of it.
    Waiting,
    Critical,
    Other,
}

/// Each tone's name in a style sheet and in the legend, and its colours for a light and a dark page.
pub const TONES: [(Tone, &str, &str, &str, &str); 9] = [
    (Tone::Running, "running", "running", "#f2994a", "#c9712a"),
    (Tone::Queued, "queued", "queued for a CPU", "#f5d76e", "#94791c"),
    (Tone::Sleeping, "sleeping", "sleeping", "#7db8f0", "#2f6fb0"),
    (Tone::Io, "io", "I/O", "#6fcf97", "#23824f"),
    (Tone::Waiting, "waiting", "waiting for what is above", "#dcd3ee", "#463c63"),
    (Tone::Untraced, "untraced", "not traced", "#cfd4da", "#474e57"),
    (Tone::Unexplained, "unexplained", "unexplained", "#f08aa5", "#a83557"),
    (Tone::Critical, "critical", "span on the critical path", "#ffb3a1", "#a5432c"),
    (Tone::Other, "other", "other span", "#e3e8ee", "#2e353e"),
];

/// The colours as custom properties, for the light page or for the dark one.
pub fn palette(dark: bool) -> String {
    TONES.map(|(_, name, _, on_light, on_dark)| format!("--{name}:{};", if dark { on_dark } else { on_light })).concat()
}

/// `text` within XML or HTML, in an element or an attribute.
pub fn markup(text: &str) -> String {
    harmless(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}
