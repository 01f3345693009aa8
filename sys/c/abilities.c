// SPDX-License-Identifier: GPL-2.0
/*
 * What a kernel may lack. Kbuild compiles each section by itself, and if that works, C has HAS_NAME and Rust has
 * cfg(HAS_NAME). Stable kernels take changes from later ones, so their numbers would not tell.
 */
#include <linux/kernel.h>

#define IS(value, type) _Static_assert(__builtin_types_compatible_p(typeof(value), type), "")
/* Kbuild defines EXPORTS_NAME for each such name that it finds in Module.symvers. */
#define EXPORTED(name) int exported = EXPORTS_##name

#ifdef TRY_CONST_BIN_ATTRIBUTE
#include <linux/sysfs.h>
IS(((struct bin_attribute *)0)->read, ssize_t (*)(struct file *, struct kobject *, const struct bin_attribute *, char *, loff_t, size_t));
#endif

#ifdef TRY_DEFAULT_WORKQUEUE
#include <linux/workqueue.h>
IS(system_dfl_wq, struct workqueue_struct *);
#endif

#ifdef TRY_DISABLE_WORK
#include <linux/workqueue.h>
void *found = disable_delayed_work_sync;
#endif

#ifdef TRY_DISK_SUPER_BLOCK
#include <linux/blk_types.h>
IS(((struct block_device *)0)->bd_super, struct super_block *);
#endif

#ifdef TRY_DUMP_DETAIL
#include <linux/kmsg_dump.h>
struct kmsg_dump_detail found = { .description = "" };
#endif

#ifdef TRY_EXIT_GROUP_DEAD
#include <trace/events/sched.h>
IS(&trace_sched_process_exit, void (*)(struct task_struct *, bool));
#endif

#ifdef TRY_FILE_RCU_BY_ADDRESS
#include <linux/fs.h>
IS(&get_file_rcu, struct file *(*)(struct file **));
#endif

/* The first fprobes could keep nothing from the entry for the return. */
#ifdef TRY_FPROBE
#include <linux/fprobe.h>
_Static_assert(IS_ENABLED(CONFIG_FPROBE), "");
void found(struct fprobe *probe) { probe->exit_handler(probe, 0, probe->entry_data_size, NULL, NULL); }
#endif

#ifdef TRY_FPROBE_FTRACE_REGS
#include <linux/fprobe.h>
IS(((struct fprobe *)0)->exit_handler, void (*)(struct fprobe *, unsigned long, unsigned long, struct ftrace_regs *, void *));
#endif

#ifdef TRY_FTRACE_ARGUMENTS
#include <linux/ftrace.h>
int found = FTRACE_OPS_FL_SAVE_ARGS;
#endif

#ifdef TRY_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *found = hrtimer_setup;
#endif

#ifdef TRY_HRTIMER_START_WAS_ARMED
#include <trace/events/timer.h>
IS(&trace_hrtimer_start, void (*)(struct hrtimer *, enum hrtimer_mode, bool));
#endif

#ifdef TRY_KVREALLOC_OF_ANY_SIZE
#include <linux/slab.h>
void *found(void *old) { return kvrealloc(old, 0, GFP_KERNEL); }
#endif

#ifdef TRY_MODULE_MEMORY
#include <linux/module.h>
int found = MOD_TEXT;
#endif

#ifdef TRY_NEXT_THREAD
#include <linux/sched/signal.h>
void *found = __next_thread;
#endif

#ifdef TRY_RESERVE_MEM
#include <linux/mm.h>
void *found = reserve_mem_find_by_name;
#endif

#ifdef TRY_SORT_NONATOMIC
#include <linux/sort.h>
void *found = sort_nonatomic;
#endif

/* Before Linux 6.10 it warns of a task that is runnable and in a hooked function. No header tells of that. */
#ifdef TRY_STACK_OF_TASK
#include <linux/stacktrace.h>
#include <linux/version.h>
_Static_assert(!IS_ENABLED(CONFIG_RETHOOK) || LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0), "");
void *found = stack_trace_save_tsk;
EXPORTED(stack_trace_save_tsk);
#endif

#ifdef TRY_THREADED_CONSOLES
#include <linux/console.h>
IS(((struct console *)0)->nbcon_seq, atomic_long_t);
#endif

#ifdef TRY_TIMER_START_FLAGS
#include <trace/events/timer.h>
IS(&trace_timer_start, void (*)(struct timer_list *, unsigned long, unsigned int));
#endif

#ifdef TRY_TRACE_ARRAY_SYSTEMS
#include <linux/trace.h>
void *found(void) { return trace_array_get_by_name("", NULL); }
#endif
