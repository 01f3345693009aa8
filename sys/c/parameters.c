// SPDX-License-Identifier: GPL-2.0
/* The parameters. Those of Rust's `module!` cannot be strings, and do not show in /sys/module. */
#include <linux/module.h>

#ifdef __BINDGEN__
#define PARAMETER(ctype, type, name, ...) extern ctype bt_##name
#else
#define PARAMETER(ctype, type, name, value, mode, description)	\
	extern ctype bt_##name;					\
	ctype bt_##name = value;				\
	module_param_named(name, bt_##name, type, mode);	\
	MODULE_PARM_DESC(name, description " (default: " #value ")")
#endif

PARAMETER(int, bint, enabled, 1, 0644, "Record events");
PARAMETER(int, bint, dotrace_kernel, 1, 0644, "Record what the kernel does");
PARAMETER(int, bint, dotrace_user, 1, 0644, "Accept markers from user space");
PARAMETER(int, bint, dotrace_debugging, 0, 0644, "Echo each marker to the kernel log");
PARAMETER(int, bint, shutdown_trace, 1, 0644, "Print the shutdown table on the console");
PARAMETER(unsigned int, uint, shutdown_trace_threshold, 0, 0644, "Print only rows with a delta of so many ms");
PARAMETER(unsigned int, uint, stall_timeout, 10, 0644, "Report what is stuck for so many seconds; 0 is off");
PARAMETER(unsigned int, uint, wait_table_size, 0, 0444, "Waits that a boot has room for; 0 goes by the RAM");
PARAMETER(unsigned int, uint, boot_timeout, 900, 0644, "Seconds to trace a boot that nothing ends; 0 is for ever");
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
