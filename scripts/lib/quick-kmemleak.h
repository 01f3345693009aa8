/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Put ahead of mm/kmemleak.c in the debug kernel. A scan calls these two for every word of memory,
 * and calls are slow under emulation.
 */
static inline void kasan_disable_current(void);
static inline void kasan_enable_current(void);

#include <linux/sched.h>

static inline void kasan_disable_current(void) { current->kasan_depth--; }
static inline void kasan_enable_current(void) { current->kasan_depth++; }

/* That file defines its own. */
#undef pr_fmt
