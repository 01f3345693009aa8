//! When an earlier boot was last known to be running. A timer that started before that was not reset since.

use crate::system::files::SAVED_BOOTS;
use crate::system::machine::Machine;
use crate::trace::Nanos;
use std::fs;
use std::time::SystemTime;

/// How long before `kernel_start` that was, if this machine can tell.
pub fn age(machine: &Machine, boot_id: &str, kernel_start: SystemTime) -> Option<Nanos> {
    // Without a battery's clock, the dates of two boots say nothing of the time between them.
    if !machine.has("/sys/class/rtc/rtc0") {
        return None;
    }
    let directory = machine.path(SAVED_BOOTS);
    let files = fs::read_dir(&directory).ok()?.flatten();
    let earlier = files.filter(|file| !file.file_name().to_string_lossy().contains(boot_id));
    // The package makes the directory, in the boot before the first that is traced.
    let installed = directory.metadata().and_then(|found| found.created()).ok().filter(|&made| made < kernel_start);
    let last = earlier.filter_map(|file| file.metadata().ok()?.modified().ok()).chain(installed).max()?;
    Nanos::try_from(kernel_start.duration_since(last).ok()?.as_nanos()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::firmware::fixtures::Files;
    use crate::trace::SECOND;
    use std::time::Duration;

    #[test]
    fn the_newest_file_of_another_boot_is_the_last_sign_if_the_clock_can_be_believed() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let mut files = Files::new();
        for (name, written) in [("00000002-0a.trace", 100), ("00000004-0b.shutdown", 200), ("0c.began", 205)] {
            let path = format!("{SAVED_BOOTS}/{name}");
            files = files.with(&path, "");
            fs::File::open(files.machine().path(&path)).unwrap().set_modified(at(written)).unwrap();
        }
        assert_eq!(age(&files.machine(), "0c", at(210)), None);
        let files = files.with("/sys/class/rtc/rtc0", "");
        assert_eq!(age(&files.machine(), "0c", at(210)), Some(10 * SECOND));
        assert_eq!(age(&files.machine(), "0c", at(190)), None);
    }
}
