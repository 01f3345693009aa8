//! The EFI variables of the Boot Loader Interface, which systemd-boot sets.

use super::marks::Marks;
use crate::system::machine::Machine;
use crate::trace::{Nanos, TimedBy};
use std::fs;

fn path(name: &str) -> String {
    format!("/sys/firmware/efi/efivars/{name}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f")
}

pub fn marks(machine: &Machine) -> Option<Marks> {
    let read = |name| time(&fs::read(machine.path(&path(name))).ok()?);
    Some(Marks { began: read("LoaderTimeInitUSec")?, ended: read("LoaderTimeExecUSec")?, timed_by: TimedBy::EfiLoader })
}

/// efivarfs gives the attributes and then the value, which is decimal microseconds in UTF-16.
fn time(file: &[u8]) -> Option<Nanos> {
    const NON_VOLATILE: u32 = 1;
    let (attributes, value) = file.split_first_chunk()?;
    // A variable that outlives a reset may be of any boot.
    if u32::from_le_bytes(*attributes) & NON_VOLATILE != 0 {
        return None;
    }
    let text = encoding_rs::UTF_16LE.decode_without_bom_handling_and_without_replacement(value)?;
    text.strip_suffix('\0')?.parse::<Nanos>().ok()?.checked_mul(1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(attributes: u8, text: &str) -> Vec<u8> {
        [attributes, 0, 0, 0].into_iter().chain(text.encode_utf16().flat_map(u16::to_le_bytes)).collect()
    }

    #[test]
    fn only_a_whole_volatile_number_is_a_time() {
        assert_eq!(time(&variable(6, "2345678\0")), Some(2_345_678_000));
        for text in ["", "\0", "234", "-5\0", "0x10\0", "12 s\0", "18446744073709552\0"] {
            assert_eq!(time(&variable(6, text)), None, "{text:?}");
        }
        assert_eq!(time(&variable(7, "2345678\0")), None);
        assert_eq!((time(&variable(6, "23\0")[..9]), time(&[6])), (None, None));
    }
}
