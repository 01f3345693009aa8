//! Charts. A timeline is laid out once, for both the page and the SVG.

mod bar;
pub mod comparison;
mod facts;
mod flame;
mod groups;
pub mod html;
mod load;
mod page;
mod style;
pub mod svg;

pub use page::Page;
