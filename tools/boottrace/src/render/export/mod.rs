//! A trace for other tools, one file for each format.

pub mod csv;
pub mod folded;
pub mod json;
pub mod perfetto;
