/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Put ahead of lib/stackdepot.c, so that it sizes its hash table by the guest's memory. With KASAN it would
 * take 16 MiB, all of it pointers for kmemleak to look up at every scan.
 */
#include <linux/kasan-enabled.h>

#define kasan_enabled() false

/* That file defines its own. */
#undef pr_fmt
