// SPDX-License-Identifier: GPL-2.0
/*
 * What a kernel may lack. Kbuild compiles each section by itself, and if that works, C has HAS_NAME and Rust has
 * cfg(HAS_NAME). Stable kernels take changes from later ones, so their numbers would not tell.
 */
#define IS(value, type) _Static_assert(__builtin_types_compatible_p(typeof(value), type), "")

#ifdef TRY_CONST_BIN_ATTRIBUTE
#include <linux/sysfs.h>
IS(((struct bin_attribute *)0)->read, ssize_t (*)(struct file *, struct kobject *, const struct bin_attribute *, char *, loff_t, size_t));
#endif

#ifdef TRY_DEFAULT_WORKQUEUE
#include <linux/workqueue.h>
IS(system_dfl_wq, struct workqueue_struct *);
#endif

#ifdef TRY_EXIT_GROUP_DEAD
#include <trace/events/sched.h>
IS(&trace_sched_process_exit, void (*)(struct task_struct *, bool));
#endif

#ifdef TRY_FPROBE_FTRACE_REGS
#include <linux/fprobe.h>
IS(((struct fprobe *)0)->exit_handler, void (*)(struct fprobe *, unsigned long, unsigned long, struct ftrace_regs *, void *));
#endif

#ifdef TRY_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *found = hrtimer_setup;
#endif

#ifdef TRY_HRTIMER_START_WAS_ARMED
#include <trace/events/timer.h>
IS(&trace_hrtimer_start, void (*)(struct hrtimer *, enum hrtimer_mode, bool));
#endif

#ifdef TRY_SORT_NONATOMIC
#include <linux/sort.h>
void *found = sort_nonatomic;
#endif
