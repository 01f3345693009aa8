//! Runs the command on small traces whose answers are known.
#![allow(dead_code, unused_imports)]

#[path = "../../src/analysis/fixtures/boot.rs"]
mod boot;
pub use boot::{Boot, boot_with_program};

use serde_json::Value;
use std::io::Write;
use std::process::{Command, Stdio};

pub const DEBIAN: &str = include_str!("../data/debian.trace");

pub struct Output {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

impl Output {
    pub fn of(done: std::process::Output) -> Self {
        Self {
            status: done.status.code().unwrap(),
            out: String::from_utf8(done.stdout).unwrap(),
            errors: String::from_utf8(done.stderr).unwrap(),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON: {}{}", self.out, self.errors))
    }

    /// The one line of an error.
    pub fn refusal(&self) -> &str {
        assert_eq!((self.status, self.errors.lines().count(), &*self.out), (2, 1, ""), "{}", self.errors);
        &self.errors
    }
}

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_boottrace"))
}

/// Runs `boottrace ARGUMENTS`, split at spaces, with `input` on its standard input.
pub fn run(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    let mut child = command()
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It may refuse without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    Output::of(child.wait_with_output().unwrap())
}

/// Each row of a report as `name: ms`, with the named fields between.
pub fn rows(arguments: &str, input: impl AsRef<[u8]>, fields: &[&str]) -> Vec<String> {
    let shown = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let row = |row: &Value| {
        format!(
            "{}: {}{}",
            shown(&row["name"]),
            fields.iter().map(|key| shown(&row[key]) + " ").collect::<String>(),
            row["ms"].as_f64().unwrap()
        )
    };
    run(&format!("{arguments} --json -"), input).json().as_array().unwrap().iter().map(row).collect()
}
