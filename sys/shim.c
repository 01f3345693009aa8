// SPDX-License-Identifier: GPL-2.0
/*
 * The parameters, and the macros and inline functions that Rust cannot call.
 * This file and the other shims only forward: every decision is made in Rust.
 */
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/ratelimit.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/timekeeping.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>

#include "shim.h"

#define PARAMETER(ctype, type, name, value, mode, description)	\
	extern ctype bt_##name;					\
	ctype bt_##name = value;				\
	module_param_named(name, bt_##name, type, mode);	\
	MODULE_PARM_DESC(name, description " (default: " #value ")")

PARAMETER(int, bint, enabled, 1, 0644, "Record events");
PARAMETER(int, bint, dotrace_kernel, 1, 0644, "Record what the kernel does");
PARAMETER(int, bint, dotrace_user, 1, 0644, "Accept markers from user space");
PARAMETER(int, bint, dotrace_debugging, 0, 0644, "Echo each marker to the kernel log");
PARAMETER(int, bint, shutdown_trace, 1, 0644, "Print the shutdown table on the console");
PARAMETER(unsigned int, uint, shutdown_trace_threshold, 0, 0644, "Print only rows with a delta of so many ms");
PARAMETER(unsigned int, uint, stall_timeout, 10, 0644, "Report what is stuck for so many seconds; 0 is off");
PARAMETER(unsigned int, uint, wait_table_size, 0, 0444, "Waits that a boot has room for; 0 is the usual room");
PARAMETER(long, long, table_size, 3000, 0444, "Markers in the boot table, 500 to 1000000");
PARAMETER(char *, charp, probes, "", 0444, "Functions to probe, as name or module:name, with commas between");
PARAMETER(char *, charp, ktrace_functions, "", 0400, "Functions to trace: names, globs, module:glob");
PARAMETER(char *, charp, ktrace_stop, "", 0400, "Functions that stop the tracing");
PARAMETER(char *, charp, ktrace_buffer_size, "", 0400, "Calls or branches that each CPU keeps");
PARAMETER(char *, charp, ktrace_pid, "", 0400, "The one process to trace");
PARAMETER(char *, charp, ktrace, "", 0400, "on traces those functions from the start");
PARAMETER(char *, charp, count_functions, "", 0400, "Functions to count, rather than all");
PARAMETER(char *, charp, count_from, "", 0400, "What opens the count: NAME, NAME:return, mark:TEXT or a phase");
PARAMETER(char *, charp, count_to, "", 0400, "What closes the count");
PARAMETER(char *, charp, count, "", 0400, "on arms the count");
PARAMETER(char *, charp, branches, "", 0400, "Whose hardware branch records to keep: kernel, user or all");

struct bt_here {
	u64 time;
	u32 cpu;
	u32 tid;
	struct task_struct *task;
};

SHIM(void, bt_here, struct bt_here *here)
{
	here->task = in_task() ? current : NULL;
	here->tid = here->task ? here->task->pid : 0;
	here->cpu = raw_smp_processor_id();
	here->time = ktime_get_mono_fast_ns();
}

SHIM(void, bt_rcu_enter, void) { rcu_read_lock_sched_notrace(); }
SHIM(void, bt_rcu_leave, void) { rcu_read_unlock_sched_notrace(); }
SHIM(void, bt_cond_resched, void) { cond_resched(); }

SHIM(void *, bt_zeroed_pages, size_t bytes)
{
	return __vmalloc(bytes, GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
}

SHIM(bool, bt_may_complain, void)
{
	static DEFINE_RATELIMIT_STATE(state, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);

	return ___ratelimit(&state, KBUILD_MODNAME);
}

static_assert(KSYM_SYMBOL_LEN <= 704, "TEXT_MAX in sys/symbol.rs is too small");

SHIM(int, bt_kprobes_locked_down, void) { return security_locked_down(LOCKDOWN_KPROBES); }
SHIM(const char *, bt_kernel_release, void) { return init_utsname()->release; }

/* include/boottrace.h */

void bt_api_record(unsigned int call, const char *text, size_t length);

#define EXPORT(call, name)							\
	__printf(1, 2) SHIM(void, name, const char *format, ...)		\
	{									\
		char text[192];							\
		va_list arguments;						\
		size_t length;							\
										\
		va_start(arguments, format);					\
		length = vscnprintf(text, sizeof(text), format, arguments);	\
		va_end(arguments);						\
		bt_api_record(call, text, length);				\
	}									\
	EXPORT_SYMBOL_GPL(name)

EXPORT(0, boottrace);
EXPORT(1, boottrace_enter);
EXPORT(2, boottrace_exit);
EXPORT(3, boottrace_wait);
EXPORT(4, boottrace_unwait);
EXPORT(5, boottrace_hold);
EXPORT(6, boottrace_release);
