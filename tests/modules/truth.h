/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/delay.h>
#include <linux/ktime.h>

/* Prints how long a planted fault really took, by the fixture's own clock. */
static inline void tell_truth(const char *name, ktime_t start)
{
	pr_err("truth %s %lld\n", name, ktime_ms_delta(ktime_get(), start));
}

static __always_inline void sleep_and_tell(const char *name, unsigned int ms)
{
	ktime_t start = ktime_get();

	msleep(ms);
	tell_truth(name, start);
}
