//! Decides which of the timers' readings are of this boot's firmware and loader.

use super::marks::Marks;
use crate::trace::{BeforeKernel, Nanos, SECOND, Split, TimedBy};

/// No firmware and no loader is believed to take longer.
const PART_MAX: Nanos = 30 * 60 * SECOND;
/// From the loader's end to the kernel's clock, in which the kernel is unpacked.
const HANDOVER_MAX: Nanos = 60 * SECOND;
/// Too short to have held an earlier boot.
const UNDER_ANY_BOOT: Nanos = 5 * SECOND;
/// The battery's clock gives whole seconds, and drifts.
const DATE_ERROR: Nanos = 2 * SECOND;

#[derive(Default)]
pub struct Readings {
    /// The best first.
    pub marks: Vec<Marks>,
    /// The CPU's counter when the kernel's clock started.
    pub counter: Option<Nanos>,
    /// How long before that an earlier boot was still running.
    pub last_sign: Option<Nanos>,
}

impl Readings {
    pub fn before_kernel(&self) -> Option<BeforeKernel> {
        let is_sane =
            |marks: &&Marks| marks.began > 0 && (1..PART_MAX).contains(&marks.ended.saturating_sub(marks.began));
        match self.marks.iter().find(is_sane) {
            Some(marks) => Some(BeforeKernel { split: self.split(marks)?, timed_by: marks.timed_by }),
            None => {
                let sum = self.counter.filter(|&counter| self.is_since_reset(counter, counter))?;
                Some(BeforeKernel { split: Split::OnlySum(sum), timed_by: TimedBy::Counter })
            }
        }
    }

    fn split(&self, &Marks { began, ended, .. }: &Marks) -> Option<Split> {
        let handover = self.counter.unwrap_or(0).saturating_sub(ended);
        // Then another kernel ran in between, and passed the marks on.
        if handover > HANDOVER_MAX || self.last_sign.is_some_and(|age| handover > age.saturating_add(DATE_ERROR)) {
            return None;
        }
        let loader = ended - began;
        Some(match self.is_since_reset(began, ended + handover) {
            true => Split::Both { firmware: began, loader },
            false => Split::OnlyLoader(loader),
        })
    }

    /// Whether no earlier boot is within the first `part` of a timer that read `whole` as the kernel's clock started.
    fn is_since_reset(&self, part: Nanos, whole: Nanos) -> bool {
        match self.last_sign {
            Some(age) => part < PART_MAX && whole <= age.saturating_add(DATE_ERROR),
            None => part < UNDER_ANY_BOOT,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In seconds.
    fn judged(marks: &[(Nanos, Nanos)], counter: Option<Nanos>, last_sign: Option<Nanos>) -> Option<Split> {
        let nanos = |seconds| seconds * SECOND;
        let marks = marks.iter().map(|&(began, ended)| Marks {
            began: nanos(began),
            ended: nanos(ended),
            timed_by: TimedBy::Fpdt,
        });
        let readings =
            Readings { marks: marks.collect(), counter: counter.map(nanos), last_sign: last_sign.map(nanos) };
        readings.before_kernel().map(|found| found.split)
    }

    fn both(firmware: Nanos, loader: Nanos) -> Option<Split> {
        Some(Split::Both { firmware: firmware * SECOND, loader: loader * SECOND })
    }

    #[test]
    fn marks_give_both_parts_and_the_counter_gives_their_sum() {
        assert_eq!(judged(&[(20, 25)], Some(26), Some(28)), both(20, 5));
        assert_eq!(judged(&[(20, 25)], None, Some(90_000)), both(20, 5));
        assert_eq!(judged(&[], Some(26), Some(25)), Some(Split::OnlySum(26 * SECOND)));
        assert_eq!(judged(&[], None, Some(28)), None);
    }

    #[test]
    fn marks_that_are_zero_or_out_of_order_give_way_to_the_next() {
        for bad in [(0, 25), (20, 0), (25, 20), (20, 20), (20, 9000)] {
            assert_eq!(judged(&[bad], None, Some(90_000)), None);
            assert_eq!(judged(&[bad, (3, 4)], None, Some(90_000)), both(3, 1));
        }
    }

    #[test]
    fn a_timer_that_ran_through_the_last_boot_times_only_the_loader() {
        assert_eq!(judged(&[(80, 85)], Some(86), Some(28)), Some(Split::OnlyLoader(5 * SECOND)));
        assert_eq!(judged(&[], Some(86), Some(28)), None);
    }

    #[test]
    fn a_timer_that_has_run_for_hours_is_no_firmware_however_long_ago_the_last_boot_was() {
        assert_eq!(judged(&[(7200, 7205)], Some(7206), Some(90_000)), Some(Split::OnlyLoader(5 * SECOND)));
        assert_eq!(judged(&[], Some(7206), Some(90_000)), None);
    }

    #[test]
    fn marks_from_before_another_kernel_are_not_this_boots() {
        assert_eq!(judged(&[(2, 4)], Some(30), Some(3)), None);
        assert_eq!(judged(&[(2, 4)], Some(300), None), None);
    }

    #[test]
    fn with_no_sign_of_an_earlier_boot_only_a_time_that_could_not_hold_one_is_believed() {
        assert_eq!(judged(&[(1, 21)], Some(22), None), both(1, 20));
        assert_eq!(judged(&[(20, 25)], Some(26), None), Some(Split::OnlyLoader(5 * SECOND)));
        assert_eq!(judged(&[], Some(26), None), None);
    }
}
