/* SPDX-License-Identifier: GPL-2.0 */
/* Gives an older kernel the names of the newest. abilities.c finds what it lacks. */
#ifndef BOOTTRACE_DIFFERENCES_H
#define BOOTTRACE_DIFFERENCES_H

#include <.abilities.h>
#include <linux/kmsg_dump.h>
#include <linux/sched.h>
#include <linux/unistd.h>

#ifdef HAS_CONST_BIN_ATTRIBUTE
typedef const struct bin_attribute *bt_bin_attribute;
#else
typedef struct bin_attribute *bt_bin_attribute;
#endif

/* While a disk had a field for its super block, its holder was the file system's type. */
#ifdef HAS_DISK_SUPER_BLOCK
#define disk_holder(device) ((device)->bd_super)
#else
#define disk_holder(device) ((device)->bd_holder)
#endif

#ifdef HAS_DUMP_DETAIL
typedef struct kmsg_dump_detail *bt_dump_detail;
#define dump_reason(detail) ((detail)->reason)
#define dump_description(detail) ((detail)->description)
#else
typedef enum kmsg_dump_reason bt_dump_detail;
#define dump_reason(detail) (detail)
#define dump_description(detail) NULL
#endif

#if defined(HAS_FPROBE) && defined(HAS_FPROBE_FTRACE_REGS)
typedef struct ftrace_regs bt_hook_regs;
#define hook_argument ftrace_regs_get_argument
#define hook_result ftrace_regs_get_return_value
#define fprobe_set_room(probe, calls) ((void)0)
#else
typedef struct pt_regs bt_hook_regs;
#define hook_argument regs_get_kernel_argument
#define hook_result regs_return_value
#define fprobe_set_room(probe, calls) ((probe)->nr_maxactive = (calls))
#endif

#if defined(CONFIG_X86)
#define caller_at_entry(regs) regs_get_kernel_stack_nth(regs, 0)
#elif defined(CONFIG_PPC)
#define caller_at_entry(regs) ((regs)->link)
#elif defined(CONFIG_RISCV)
#define caller_at_entry(regs) ((regs)->ra)
#else
#define caller_at_entry procedure_link_pointer
#endif

#ifdef HAS_FILE_RCU_BY_ADDRESS
#define get_exe_file_rcu(memory) get_file_rcu(&(memory)->exe_file)
#else
#define get_exe_file_rcu(memory) ({ struct file *file = rcu_dereference((memory)->exe_file); file && get_file_rcu(file) ? file : NULL; })
#endif

#ifdef HAS_KVREALLOC_OF_ANY_SIZE
#define kvrealloc_from(old, old_size, size, flags) kvrealloc(old, size, flags)
#else
#define kvrealloc_from(old, old_size, size, flags) ((size) ? kvrealloc(old, old_size, size, flags) : (kvfree(old), ZERO_SIZE_PTR))
#endif

#ifdef HAS_MODULE_MEMORY
#define module_text(module) ((module)->mem[MOD_TEXT].base)
#define module_text_size(module) ((module)->mem[MOD_TEXT].size)
#else
#define module_text(module) ((module)->core_layout.base)
#define module_text_size(module) ((module)->core_layout.text_size)
#endif

#ifdef HAS_TRACE_ARRAY_SYSTEMS
#define trace_array_named(name) trace_array_get_by_name(name, NULL)
#else
#define trace_array_named trace_array_get_by_name
#endif

#ifndef HAS_DISABLE_WORK
#define disable_delayed_work_sync cancel_delayed_work_sync
#endif

#ifndef HAS_FTRACE_ARGUMENTS
#define FTRACE_OPS_FL_SAVE_ARGS FTRACE_OPS_FL_SAVE_REGS
#define ftrace_regs_has_args ftrace_get_regs
#define ftrace_regs_get_argument(regs, index) regs_get_kernel_argument(ftrace_get_regs(regs), index)
#endif

#ifndef HAS_NEXT_THREAD
#define __next_thread(task) list_next_or_null_rcu(&(task)->signal->thread_head, &(task)->thread_node, struct task_struct, thread_node)
#endif

#ifndef HAS_RESERVE_MEM
#define reserve_mem_find_by_name(name, start, size) 0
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

#ifndef __NR_futex_wait
#define __NR_futex_wait 455
#endif

#ifndef __no_stack_protector
#define __no_stack_protector
#endif

#ifndef PF_USER_WORKER
#define PF_USER_WORKER PF_IO_WORKER
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#endif
