//! `what-if`.

#[path = "../common/mod.rs"]
mod common;
mod machine;
mod replay;
mod rules;
