/* SPDX-License-Identifier: GPL-2.0 */
/* Gives an older kernel the names of the newest. abilities.c finds what it lacks. */
#ifndef BOOTTRACE_DIFFERENCES_H
#define BOOTTRACE_DIFFERENCES_H

#include <.abilities.h>

#ifdef HAS_CONST_BIN_ATTRIBUTE
typedef const struct bin_attribute *bt_bin_attribute;
#else
typedef struct bin_attribute *bt_bin_attribute;
#endif

#ifdef HAS_FPROBE_FTRACE_REGS
typedef struct ftrace_regs bt_fprobe_regs;
#define fprobe_argument ftrace_regs_get_argument
#define fprobe_result ftrace_regs_get_return_value
#define fprobe_set_room(probe, calls) ((void)0)
#else
typedef struct pt_regs bt_fprobe_regs;
#define fprobe_argument regs_get_kernel_argument
#define fprobe_result regs_return_value
#define fprobe_set_room(probe, calls) ((probe)->nr_maxactive = (calls))
#endif

#ifndef HAS_DEFAULT_WORKQUEUE
#define system_dfl_wq system_unbound_wq
#endif

#ifndef HAS_HRTIMER_SETUP
#define hrtimer_setup(timer, callback, clock, mode) (hrtimer_init(timer, clock, mode), (timer)->function = (callback))
#endif

#ifndef HAS_SORT_NONATOMIC
#define sort_nonatomic sort
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#endif
