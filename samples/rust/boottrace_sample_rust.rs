// SPDX-License-Identifier: GPL-2.0

//! A driver that times one step of its start-up.

#[macro_use]
mod boottrace;

use kernel::prelude::*;
use kernel::time::{delay::fsleep, Delta};

module! {
    type: Sample,
    name: "boottrace_sample_rust",
    description: "An example of boottrace.rs",
    license: "GPL",
}

struct Sample;

impl kernel::Module for Sample {
    fn init(_: &'static ThisModule) -> Result<Self> {
        let port = 3;
        boottrace!("sample_rust:reset of port {port} start");
        fsleep(Delta::from_millis(20));
        boottrace!("sample_rust:reset of port {port} done");
        Ok(Self)
    }
}
