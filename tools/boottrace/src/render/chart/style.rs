//! The colours, and the escaping, that the page and the SVG share.

use crate::trace::text::harmless;
use serde::Serialize;

/// What a bar's colour says.
#[derive(Clone, Copy, PartialEq, Default, Serialize)]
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
    #[default]
    Other,
}

/// Each tone's name in a style sheet and in the legend, and its colours for a light and a dark page.
pub const TONES: [(Tone, &str, &str, &str, &str); 9] = [
    (Tone::Running, "running", "running", "#f2994a", "#96490f"),
    (Tone::Queued, "queued", "queued for a CPU", "#f5d76e", "#70590b"),
    (Tone::Sleeping, "sleeping", "sleeping", "#7db8f0", "#22598f"),
    (Tone::Io, "io", "I/O", "#6fcf97", "#17663c"),
    (Tone::Waiting, "waiting", "waiting for what is above", "#dcd3ee", "#463c63"),
    (Tone::Untraced, "untraced", "not traced", "#cfd4da", "#4b535d"),
    (Tone::Unexplained, "unexplained", "unexplained", "#f08aa5", "#952b4b"),
    (Tone::Critical, "critical", "span on the critical path", "#ffb3a1", "#913823"),
    (Tone::Other, "other", "other span", "#e3e8ee", "#343d48"),
];

/// The colours as custom properties, for the light page or for the dark one.
pub fn palette(dark: bool) -> String {
    TONES.map(|(_, name, _, on_light, on_dark)| format!("--{name}:{};", if dark { on_dark } else { on_light })).concat()
}

/// That of the HTML pages.
pub fn style_sheet() -> String {
    let dark = "color-scheme:dark;--paper:#12161b;--ink:#f0f4f8;--faint:#b4bdc7;--rule:#3d4652;--alarm:#ff938b;--focus:#8cc4ff;";
    include_str!("page/page.css")
        .replace("/*light*/", &palette(false))
        .replace("/*dark*/", &(dark.to_owned() + &palette(true)))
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
