//! Charts. A timeline is laid out once, for both the page and the SVG.

pub mod html;
mod layout;
mod style;
pub mod svg;

pub use layout::Page;
