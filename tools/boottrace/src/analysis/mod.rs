//! What a timeline means, as typed results. Nothing here words one.

pub mod blame;
pub mod budget;
pub mod causes;
pub mod compare;
pub mod critical_path;
pub mod findings;
#[cfg(test)]
mod fixtures;
pub mod history;
mod holders;
pub mod profile;
pub mod replay;
pub mod report;
pub mod support;
pub mod usage;
pub mod what_if;
