//! The stages that U-Boot leaves in the device tree, if it was built with `CONFIG_BOOTSTAGE_FDT`.

use super::marks::Marks;
use crate::system::machine::Machine;
use crate::trace::{Nanos, TimedBy};
use std::fs;
use std::path::Path;

/// From the first stage after the reset to the start of the kernel.
pub fn marks(machine: &Machine) -> Option<Marks> {
    let nodes = fs::read_dir(machine.path("/proc/device-tree/bootstage")).ok()?;
    let stages: Vec<_> = nodes.flatten().filter_map(|node| stage(&node.path())).collect();
    let began = stages.iter().map(|&(_, time)| time).filter(|&time| time > 0).min()?;
    let &(_, ended) = stages.iter().find(|(name, _)| name == b"start_kernel\0")?;
    // Microseconds in 32 bits wrap after 71 minutes.
    stages.iter().all(|&(_, time)| time <= ended).then_some(Marks { began, ended, timed_by: TimedBy::Bootstage })
}

/// A node with `accum` in place of `mark` is a total, not a moment.
fn stage(node: &Path) -> Option<(Vec<u8>, Nanos)> {
    let microseconds = u32::from_be_bytes(fs::read(node.join("mark")).ok()?.try_into().ok()?);
    Some((fs::read(node.join("name")).ok()?, Nanos::from(microseconds) * 1000))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::firmware::fixtures::Files;

    fn times(stages: &[(&str, &str, u32)]) -> Option<(Nanos, Nanos)> {
        let mut files = Files::new().with("/proc/device-tree/bootstage/name", "bootstage\0");
        for (index, (name, property, microseconds)) in stages.iter().enumerate() {
            let node = format!("/proc/device-tree/bootstage/{index}");
            files = files.with(&format!("{node}/name"), format!("{name}\0"));
            files = files.with(&format!("{node}/{property}"), microseconds.to_be_bytes());
        }
        marks(&files.machine()).map(|marks| (marks.began, marks.ended))
    }

    #[test]
    fn the_loader_begins_at_its_first_mark_and_a_total_is_no_mark() {
        let stages = [
            ("start_kernel", "mark", 900),
            ("dm_f", "accum", 5),
            ("board_init_f", "mark", 300),
            ("SPL", "mark", 70),
            ("reset", "mark", 0),
        ];
        assert_eq!(times(&stages), Some((70_000, 900_000)));
        assert_eq!(times(&stages[1..]), None);
    }

    #[test]
    fn a_timer_that_wrapped_gives_nothing() {
        assert_eq!(times(&[("start_kernel", "mark", 900), ("bootm_start", "mark", 80), ("SPL", "mark", !9)]), None);
    }
}
