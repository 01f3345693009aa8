/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a module put its own events in boottrace's tables.
 *
 * Unless BOOTTRACE is defined, all of this compiles to nothing: no argument is evaluated and the
 * module does not depend on boottrace.ko. Every call works in any context, NMIs included.
 */
#ifndef _BOOTTRACE_H
#define _BOOTTRACE_H

#include <linux/compiler.h>
#include <linux/printk.h>

#ifdef BOOTTRACE

/* Records a marker, "process:event" or just "event", as a write to the boottrace knob does. */
__printf(1, 2) void boottrace(const char *format, ...);

#else

#define boottrace(...) ((void)no_printk(__VA_ARGS__))

#endif

#endif
