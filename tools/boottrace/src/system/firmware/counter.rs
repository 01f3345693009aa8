//! The CPU's own counter, which starts at the reset: the TSC, or arm64's virtual counter.

use crate::system::machine::Machine;
use crate::trace::{MILLISECOND, Nanos, SECOND};
use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

/// The error that working back to the start of the kernel may add.
const PRECISION: Nanos = 5 * MILLISECOND;
const PAUSE_MAX: Nanos = 200 * MILLISECOND;

#[cfg(target_arch = "x86_64")]
fn ticks() -> Option<u64> {
    // SAFETY: every x86-64 CPU has this instruction, and it touches no memory.
    Some(unsafe { std::arch::x86_64::_rdtsc() })
}

#[cfg(target_arch = "aarch64")]
fn ticks() -> Option<u64> {
    let ticks;
    // SAFETY: Linux lets programs read this register, and reading it changes nothing.
    unsafe { std::arch::asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nostack)) };
    Some(ticks)
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn ticks() -> Option<u64> {
    None
}

pub fn clock(id: ClockId) -> Nanos {
    Duration::try_from(clock_gettime(id)).unwrap_or_default().as_nanos() as Nanos
}

/// The counter at a time on the kernel's raw clock, which NTP does not steer.
#[derive(Clone, Copy)]
struct Sample {
    ticks: u64,
    time: Nanos,
    error: Nanos,
}

fn sample() -> Option<Sample> {
    let attempt = |_| {
        let (before, ticks, after) = (clock(ClockId::MonotonicRaw), ticks()?, clock(ClockId::MonotonicRaw));
        Some(Sample { ticks, time: before.midpoint(after), error: after - before + 1 })
    };
    (0..20).filter_map(attempt).min_by_key(|sample| sample.error)
}

/// An older TSC changes its rate with the CPU's, or stops when that is idle.
fn is_steady(machine: &Machine) -> bool {
    let source = machine.text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    matches!(source.trim(), "tsc" | "arch_sys_counter")
        || machine.text("/proc/cpuinfo").split_whitespace().any(|flag| matches!(flag, "nonstop_tsc" | "hypervisor"))
}

/// How long the counter had run when the kernel's clock started.
pub fn at_kernel_start(machine: &Machine) -> Option<Nanos> {
    let first = sample().filter(|_| is_steady(machine))?;
    // The kernel does not tell the counter's rate. The longer it has been up, the better that must be measured.
    let pause = first.error.saturating_mul(first.time / PRECISION + 1).max(MILLISECOND);
    if pause > PAUSE_MAX || first.time > 3600 * SECOND {
        return None;
    }
    std::thread::sleep(Duration::from_nanos(pause));
    worked_back(first, sample()?)
}

fn worked_back(first: Sample, second: Sample) -> Option<Nanos> {
    let ticks = second.ticks.checked_sub(first.ticks)?;
    let has_run = (u128::from(first.ticks) * u128::from(second.time - first.time)).checked_div(ticks.into())?;
    Nanos::try_from(has_run).ok()?.checked_sub(first.time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_worked_back_to_the_start_of_the_kernel_unless_it_began_later_or_stands_still() {
        let at = |ticks, time| Sample { ticks, time: time * SECOND, error: 1 };
        assert_eq!(worked_back(at(81_000_000_000, 20), at(84_000_000_000, 21)), Some(7 * SECOND));
        for (first, second) in [(57_000, 60_000), (81_000, 81_000), (81_000, 5), (u64::MAX - 1, u64::MAX)] {
            assert_eq!(worked_back(at(first, 20), at(second, 21)), None);
        }
    }
}
