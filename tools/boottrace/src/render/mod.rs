//! All that people and programs are shown: text, JSON, charts, exports and the words of errors.

mod before_kernel;
pub mod blame;
pub mod caveats;
pub mod chart;
pub mod check;
pub mod compare;
pub mod critical_path;
pub mod doctor;
mod ending;
pub mod errors;
pub mod export;
pub mod history;
mod identity;
pub mod json;
pub mod next_boot;
mod recovery;
pub mod report;
mod screen;
mod stuck;
pub mod text;
pub mod tracers;
pub mod units;
mod usage;
mod waits;
pub mod what_if;
mod why;
