/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/delay.h>
#include <linux/ktime.h>

/* Prints how many milliseconds a planted fault really took, by the fixture's own clock. */
static inline void tell_truth(const char *name, ktime_t start)
{
	s64 ns = ktime_get() - start;

	pr_err("truth %s %lld.%06lld\n", name, ns / NSEC_PER_MSEC, ns % NSEC_PER_MSEC);
}

static __always_inline void sleep_and_tell(const char *name, unsigned int ms)
{
	ktime_t start = ktime_get();

	msleep(ms);
	tell_truth(name, start);
}
