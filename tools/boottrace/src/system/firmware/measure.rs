//! Takes the readings, once in each boot.

use super::readings::Readings;
use super::{bootstage, counter, efi_loader, fpdt, last_sign};
use crate::system::files::{self, RUNTIME, make_private};
use crate::system::machine::Machine;
use crate::trace::{BeforeKernel, Info, MILLISECOND, Trace};
use rustix::time::ClockId;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Adds the running boot's time before its kernel to its trace, as far as that is known.
pub fn add_to(trace: &mut Trace) {
    let boot_id = trace.info(Info::BootId).unwrap_or_default();
    // The first answer stands, since a suspend spoils the counter and a save the dates of earlier boots.
    let note = Path::new(RUNTIME).join(format!("before-kernel-{boot_id}"));
    let noted = fs::read(&note).ok().and_then(|text| serde_json::from_slice(&text).ok());
    let found: Option<BeforeKernel> = noted.unwrap_or_else(|| {
        let found = read(&Machine::at("/"), &boot_id)?.before_kernel();
        // Without the note, a later reading can only know less.
        let _ = make_private(RUNTIME).map(|()| files::replace(&note, |out| Ok(serde_json::to_writer(out, &found)?)));
        found
    });
    found.into_iter().for_each(|found| found.add_to(trace));
}

fn read(machine: &Machine, boot_id: &str) -> Option<Readings> {
    let with_sleeps = counter::clock(ClockId::Boottime);
    let has_slept = with_sleeps > counter::clock(ClockId::Monotonic) + MILLISECOND;
    if has_slept || came_by_kexec(machine) {
        return None;
    }
    let kernel_start = SystemTime::now().checked_sub(Duration::from_nanos(counter::clock(ClockId::Boottime)))?;
    let marks: Vec<_> =
        [fpdt::marks, efi_loader::marks, bootstage::marks].iter().filter_map(|of| of(machine)).collect();
    // Without UEFI, nothing says that there was any firmware to count.
    (!marks.is_empty() || machine.has("/sys/firmware/efi")).then(|| Readings {
        marks,
        counter: counter::at_kernel_start(machine),
        last_sign: last_sign::age(machine, boot_id, kernel_start),
    })
}

fn came_by_kexec(machine: &Machine) -> bool {
    // The high half of the x86 boot protocol's `type_of_loader`.
    const KEXEC: u32 = 0xd;
    machine.text("/proc/sys/kernel/bootloader_type").trim().parse().is_ok_and(|loader: u32| loader >> 4 == KEXEC)
        || machine.has("/proc/device-tree/chosen/linux,booted-from-kexec")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::firmware::fixtures::Files;

    #[test]
    fn a_kexec_is_told_on_either_architecture() {
        let told = |path, text| came_by_kexec(&Files::new().with(path, text).machine());
        assert!(told("/proc/sys/kernel/bootloader_type", "208\n"));
        assert!(told("/proc/device-tree/chosen/linux,booted-from-kexec", ""));
        assert!(!told("/proc/sys/kernel/bootloader_type", "33\n"));
    }
}
