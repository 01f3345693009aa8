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

/* A span of the calling thread. Spans nest, and the exit repeats the name. */
__printf(1, 2) void boottrace_enter(const char *format, ...);
__printf(1, 2) void boottrace_exit(const char *format, ...);

/* The calling thread starts and stops waiting for a topic, by sleeping or by polling. */
__printf(1, 2) void boottrace_wait(const char *format, ...);
__printf(1, 2) void boottrace_unwait(const char *format, ...);

/* A topic is held up, and then released. The thread that releases it last is blamed for the wait. */
__printf(1, 2) void boottrace_hold(const char *format, ...);
__printf(1, 2) void boottrace_release(const char *format, ...);

#else

#define boottrace(...) ((void)no_printk(__VA_ARGS__))
#define boottrace_enter boottrace
#define boottrace_exit boottrace
#define boottrace_wait boottrace
#define boottrace_unwait boottrace
#define boottrace_hold boottrace
#define boottrace_release boottrace

#endif

#endif
