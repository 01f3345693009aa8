/* SPDX-License-Identifier: GPL-2.0 */
/* The type of each hook, for the Rust compiler to check sys/tracepoint.rs and sys/functions.rs against. */
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/mutex.h>
#include <linux/security.h>
#include <linux/tracepoint.h>

/* Each tracepoint of these headers gives bt_trace_NAME, the type of its callbacks. */
#undef TRACE_EVENT
#undef DEFINE_EVENT
#define TRACE_EVENT(name, prototype, ...) typedef void (*bt_trace_##name)(void *, prototype)
#define DEFINE_EVENT(class, name, prototype, ...) typedef void (*bt_trace_##name)(void *, prototype)

#include <trace/events/block.h>
#include <trace/events/cgroup.h>
#include <trace/events/initcall.h>
#include <trace/events/irq.h>
#include <trace/events/lock.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/task.h>
#include <trace/events/timer.h>

/* An idle work item may have no function, but one that has run does. Rust has a type for each. */
typedef work_func_t bt_work_function;
#define work_func_t bt_work_function
#include <trace/events/workqueue.h>
#undef work_func_t

/* Each function gives bt_function_NAME. A header declares these. */
#define DECLARED(name) typedef typeof(name) *bt_function_##name

DECLARED(d_move);
DECLARED(deactivate_super);
DECLARED(mutex_unlock);
DECLARED(security_d_instantiate);
DECLARED(sync_filesystem);
DECLARED(vfs_get_tree);
#ifdef CONFIG_DEBUG_LOCK_ALLOC
DECLARED(mutex_lock_nested);
#else
DECLARED(mutex_lock);
#endif

/* No header that a module can see declares these. A test compares them with the kernel's BTF. */
#define PRIVATE(result, name, ...) typedef result (*bt_function_##name)(__VA_ARGS__)

struct firmware;
struct open_flags;

PRIVATE(int, _request_firmware, const struct firmware **, const char *, struct device *, void *, size_t, size_t, u32);
PRIVATE(void, device_set_deferred_probe_reason, const struct device *, struct va_format *);
PRIVATE(struct file *, do_file_open, int, struct filename *, const struct open_flags *);
PRIVATE(struct file *, do_filp_open, int, struct filename *, const struct open_flags *);
PRIVATE(int, filename_lookup, int, struct filename *, unsigned int, struct path *, const struct path *);
PRIVATE(int, path_mount, const char *, const struct path *, const char *, unsigned long, void *);
PRIVATE(int, path_umount, const struct path *, int);
PRIVATE(int, really_probe, struct device *, const struct device_driver *);
PRIVATE(int, reconfigure_super, struct fs_context *);
PRIVATE(void, sync_fs_one_sb, struct super_block *, void *);
PRIVATE(void, sync_inodes_one_sb, struct super_block *, void *);
