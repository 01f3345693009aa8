//! The kernel logs that pstore kept of earlier boots. Nothing here removes or moves one.

use super::machine::Machine;
use crate::import::pstore::{self, Consoles, Record};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

/// systemd-pstore copies a record from the first to the second before it removes it, so in this order none is missed.
const PLACES: [&str; 2] = ["/sys/fs/pstore", "/var/lib/systemd/pstore"];
/// systemd-pstore sorts records by their time, and then by their dump.
const DEPTH_MAX: usize = 2;
const RECORD_MAX: u64 = 32 << 20;

/// What the module printed in each of the boots that `is_wanted`. A record that cannot be read is passed over.
pub fn consoles(machine: &Machine, is_wanted: impl Fn(&str) -> bool) -> Consoles {
    let mut records = Vec::new();
    PLACES.iter().for_each(|place| collect(&machine.path(place), DEPTH_MAX, &mut records));
    pstore::consoles(&records, is_wanted)
}

fn collect(directory: &Path, depth: usize, records: &mut Vec<Record>) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        match entry.file_type() {
            Ok(kind) if kind.is_dir() && depth > 0 => collect(&path, depth - 1, records),
            Ok(kind) if kind.is_file() && pstore::is_log(&name) => {
                let mut bytes = Vec::new();
                if File::open(path).and_then(|file| file.take(RECORD_MAX).read_to_end(&mut bytes)).is_ok() {
                    records.push(Record::new(&name, &String::from_utf8_lossy(&bytes)));
                }
            }
            _ => {}
        }
    }
}
