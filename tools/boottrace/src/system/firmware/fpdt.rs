//! ACPI's Firmware Performance Data Table, which points to the record of the boot in the firmware's memory.

use super::marks::Marks;
use crate::system::machine::Machine;
use crate::trace::TimedBy;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

const TABLE_HEADER: usize = 36;
const BOOT_POINTER: u16 = 0;
const BOOT_TABLE_HEADER: usize = 8;
const BOOT_RECORD: u16 = 2;
const BOOT_RECORD_LENGTH: usize = 48;

/// From OS Loader StartImage Start to ExitBootServices Exit.
pub fn marks(machine: &Machine) -> Option<Marks> {
    let (began, ended) = as_parsed_by_kernel(machine).or_else(|| in_memory(machine))?;
    Some(Marks { began, ended, timed_by: TimedBy::Fpdt })
}

/// This needs `CONFIG_ACPI_FPDT`, which Debian's kernels lack.
fn as_parsed_by_kernel(machine: &Machine) -> Option<(u64, u64)> {
    let read = |name| machine.text(&format!("/sys/firmware/acpi/fpdt/boot/{name}_ns")).trim().parse().ok();
    Some((read("bootloader_launch")?, read("exitbootservice_end")?))
}

fn in_memory(machine: &Machine) -> Option<(u64, u64)> {
    let table = fs::read(machine.path("/sys/firmware/acpi/tables/FPDT")).ok()?;
    let address = number(record(table.get(TABLE_HEADER..)?, BOOT_POINTER)?, 8).filter(|&address| address != 0)?;
    // Lockdown would refuse, and complain in the log.
    if machine.lockdown().is_some() {
        return None;
    }
    // The record of the boot comes first. What follows it is the vendor's.
    let mut boot_table = [0; BOOT_TABLE_HEADER + BOOT_RECORD_LENGTH];
    File::open(machine.path("/dev/mem")).ok()?.read_exact_at(&mut boot_table, address).ok()?;
    let boot = record(&boot_table[BOOT_TABLE_HEADER..], BOOT_RECORD).filter(|_| boot_table.starts_with(b"FBPT"))?;
    Some((number(boot, 24)?, number(boot, 40)?))
}

/// Each record begins with its type in two bytes, its length, and its revision.
fn record(mut records: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let &[low, high, length, _] = records.first_chunk()?;
        let (record, rest) = records.split_at_checked(length.into()).filter(|_| length >= 4)?;
        if u16::from_le_bytes([low, high]) == wanted {
            return Some(record);
        }
        records = rest;
    }
}

fn number(record: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*record.get(offset..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::firmware::fixtures::Files;

    const TABLE: &str = "/sys/firmware/acpi/tables/FPDT";

    fn record_of(kind: u8, numbers: &[u64]) -> Vec<u8> {
        let header = [kind, 0, 8 + 8 * numbers.len() as u8, 1, 0, 0, 0, 0];
        header.into_iter().chain(numbers.iter().flat_map(|number| number.to_le_bytes())).collect()
    }

    /// The pointer to the table of suspends comes before that to the table of the boot.
    fn table() -> Vec<u8> {
        [&b"FPDT"[..], &[0; 32], &record_of(1, &[8]), &record_of(0, &[4096])].concat()
    }

    fn memory(signature: &[u8]) -> Vec<u8> {
        [&[0; 4096], signature, &[56, 0, 0, 0], &record_of(2, &[10, 20, 30, 40, 50])].concat()
    }

    fn times(files: &Files) -> Option<(u64, u64)> {
        marks(&files.machine()).map(|marks| (marks.began, marks.ended))
    }

    #[test]
    fn the_kernels_own_reading_comes_before_the_table() {
        let files = Files::new().with(TABLE, table()).with("/dev/mem", memory(b"FBPT"));
        assert_eq!(times(&files), Some((30, 50)));
        let files = files
            .with("/sys/firmware/acpi/fpdt/boot/bootloader_launch_ns", "31\n")
            .with("/sys/firmware/acpi/fpdt/boot/exitbootservice_end_ns", "51\n");
        assert_eq!(times(&files), Some((31, 51)));
    }

    #[test]
    fn a_damaged_table_and_locked_memory_give_nothing() {
        let with = |table: &[u8], memory: &[u8]| Files::new().with(TABLE, table).with("/dev/mem", memory);
        let (table, good) = (table(), memory(b"FBPT"));
        (0..table.len()).for_each(|length| assert_eq!(times(&with(&table[..length], &good)), None));
        assert_eq!(times(&with(&[0; 68], &good)), None);
        assert_eq!(times(&with(&table, &memory(b"S3PT"))), None);
        assert_eq!(times(&with(&table, &good[..4140])), None);
        assert_eq!(times(&with(&table, &good).with("/sys/kernel/security/lockdown", "none [integrity]")), None);
    }
}
