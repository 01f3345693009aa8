//! Which of the oldest boots must go. Each function takes the boots' sizes, oldest first, and returns how many.

const BOOTS_KEPT: usize = 20;
const BYTES_KEPT: u64 = 128 << 20;

/// For the directory to be within its limits. This boot and the last stay, whatever their size.
pub(super) fn beyond_the_limits(sizes: &[u64]) -> usize {
    let totals = sizes.iter().rev().scan(0, |total, size| {
        *total += size;
        Some(*total)
    });
    let kept = totals.take_while(|&total| total <= BYTES_KEPT).count().clamp(2, BOOTS_KEPT);
    sizes.len().saturating_sub(kept)
}

/// For `lacking` more bytes to be free. `None` if all of them would not be enough, so that none goes for nothing.
pub(super) fn to_free(sizes: &[u64], lacking: u64) -> Option<usize> {
    let mut freed = 0;
    let last = sizes.iter().position(|size| {
        freed += size;
        freed >= lacking
    });
    last.map(|last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn both_the_count_and_the_size_are_limited() {
        assert_eq!([20, 23].map(|count| beyond_the_limits(&vec![MIB; count])), [0, 3]);
        assert_eq!(beyond_the_limits(&[MIB, 64 * MIB, 32 * MIB, 32 * MIB]), 1);
    }

    #[test]
    fn the_last_two_stay_however_large() {
        assert_eq!([1, 2, 3].map(|count| beyond_the_limits(&vec![200 * MIB; count])), [0, 0, 1]);
    }

    #[test]
    fn no_more_go_than_it_takes_and_none_for_nothing() {
        let freeing = |lacking| to_free(&[10, 0, 10, 10], lacking);
        assert_eq!([0, 10, 11, 30, 31].map(freeing), [Some(1), Some(1), Some(3), Some(4), None]);
    }
}
