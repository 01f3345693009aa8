// SPDX-License-Identifier: GPL-2.0
/* Reads the kernel's objects for the wrappers in sys/. */
#include <asm/irq_regs.h>
#include <asm/syscall.h>
#include <linux/binfmts.h>
#include <linux/cgroup.h>
#include <linux/console.h>
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/file.h>
#include <linux/fs_context.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/kmsg_dump.h>
#include <linux/libnvdimm.h>
#include <linux/mm.h>
#include <linux/mount.h>
#include <linux/pid_namespace.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <uapi/linux/mount.h>

#include "shim.h"

/* Tasks */

SHIM(u32, bt_this_cpu, void) { return raw_smp_processor_id(); }
SHIM(bool, bt_in_hard_interrupt, void) { return in_hardirq() || in_nmi(); }
SHIM(bool, bt_task_in_iowait, struct task_struct *task) { return task->in_iowait; }
SHIM(bool, bt_task_in_exec, struct task_struct *task) { return task->in_execve; }
SHIM(bool, bt_task_on_cpu, struct task_struct *task) { return READ_ONCE(task->on_cpu); }
SHIM(int, bt_task_live_threads, struct task_struct *task) { return atomic_read(&task->signal->live); }
SHIM(const char *, bt_program_path, const struct linux_binprm *program) { return program->filename; }

SHIM(u32, bt_task_parent, struct task_struct *task)
{
	guard(rcu)();
	return pid_alive(task) ? rcu_dereference(task->real_parent)->tgid : 0;
}

SHIM(void, bt_task_io, struct task_struct *task, u64 *bytes)
{
#ifdef CONFIG_TASK_IO_ACCOUNTING
	bytes[0] = task->ioac.read_bytes;
	bytes[1] = task->ioac.write_bytes;
#endif
}

#ifdef CONFIG_CGROUPS
SHIM(void *, bt_task_cgroup, struct task_struct *task)
{
	guard(rcu)();
	return task_dfl_cgroup(task);
}

SHIM(int, bt_task_cgroup_path, struct task_struct *task, char *buffer, size_t size)
{
	guard(rcu)();
	return cgroup_path(task_dfl_cgroup(task), buffer, size);
}
#else
SHIM(void *, bt_task_cgroup, struct task_struct *task) { return NULL; }
SHIM(int, bt_task_cgroup_path, struct task_struct *task, char *buffer, size_t size) { return strscpy(buffer, "/", size); }
#endif

SHIM(const char *, bt_task_program, struct task_struct *task, char *buffer, size_t size)
{
	struct file *file __free(fput) = NULL;

	task_lock(task);
	if (task->mm)
		file = get_file_rcu(&task->mm->exe_file);
	task_unlock(task);
	return file ? d_path(&file->f_path, buffer, size) : NULL;
}

SHIM(void, bt_for_each_task, void *context, void (*visit)(void *context, struct task_struct *task))
{
	struct task_struct *process, *thread;

	guard(rcu)();
	for_each_process_thread(process, thread)
		visit(context, thread);
}

SHIM(struct task_struct *, bt_find_task, u32 tid)
{
	guard(rcu)();
	return pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID);
}

SHIM(struct task_struct *, bt_interrupted_task, unsigned long *address)
{
	struct pt_regs *regs = get_irq_regs();

	*address = regs && !user_mode(regs) ? instruction_pointer(regs) : 0;
	return current;
}

SHIM(unsigned int, bt_stack, struct task_struct *task, unsigned long *frames, unsigned int size)
{
#ifdef CONFIG_STACKTRACE
	return task == current ? stack_trace_save(frames, size, 0) : stack_trace_save_tsk(task, frames, size, 0);
#else
	return 0;
#endif
}

SHIM(unsigned long, bt_syscall_argument, size_t index)
{
	unsigned long arguments[6];

	syscall_get_arguments(current, task_pt_regs(current), arguments);
	return index < ARRAY_SIZE(arguments) ? arguments[index] : 0;
}

SHIM(u8, bt_user_byte, const u8 __user *address)
{
	u8 byte;

	return copy_from_user_nofault(&byte, address, 1) ? 0 : byte;
}

/* Devices */

SHIM(const char *, bt_device_name, const struct device *device) { return dev_name(device); }
SHIM(const char *, bt_driver_name, const struct device_driver *driver) { return driver->name; }
SHIM(const char *, bt_irq_name, const struct irqaction *action) { return action->name; }
SHIM(struct device *, bt_device_of_lock, struct mutex *lock) { return container_of(lock, struct device, mutex); }
SHIM(int, bt_format, struct va_format *format, char *buffer, size_t size) { return scnprintf(buffer, size, "%pV", format); }

/* File systems */

const unsigned long bt_mount_remount = MS_REMOUNT,
	bt_mount_rearranges = MS_BIND | MS_MOVE | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE;

SHIM(const char *, bt_path_text, const struct path *path, char *buffer, size_t size) { return d_path(path, buffer, size); }
SHIM(struct super_block *, bt_path_super, const struct path *path) { return path->mnt->mnt_sb; }
SHIM(const char *, bt_super_id, const struct super_block *super) { return super->s_id; }
SHIM(u32, bt_super_device, const struct super_block *super) { return new_encode_dev(super->s_dev); }
SHIM(int, bt_super_users, const struct super_block *super) { return atomic_read(&super->s_active); }
SHIM(const char *, bt_context_type, const struct fs_context *context) { return context->fs_type->name; }
SHIM(const char *, bt_context_source, const struct fs_context *context) { return context->source; }
SHIM(struct super_block *, bt_context_super, const struct fs_context *context) { return context->root->d_sb; }
SHIM(bool, bt_context_read_only, const struct fs_context *context) { return context->sb_flags & SB_RDONLY; }

/* The kernel log and its clock */

SHIM(u64, bt_log_clock, void) { return local_clock(); }

SHIM(void, bt_for_each_log_line, void *context, void (*visit)(void *context, const char *line, size_t length))
{
	struct kmsg_dump_iter iterator;
	char line[128];
	size_t length;

	kmsg_dump_rewind(&iterator);
	while (kmsg_dump_get_line(&iterator, false, line, sizeof(line), &length))
		visit(context, line, length);
}

SHIM(u64, bt_log_end, void)
{
	struct kmsg_dump_iter iterator = {};

	kmsg_dump_rewind(&iterator);
	return iterator.next_seq;
}

const short bt_console_enabled = CON_ENABLED, bt_console_threaded = CON_NBCON;

SHIM(void, bt_for_each_console, void *context, void (*visit)(void *context, short flags, u64 next_record))
{
	int cookie = console_srcu_read_lock();
	struct console *console;

	for_each_console_srcu(console)
		visit(context, console_srcu_read_flags(console), atomic_long_read(&ACCESS_PRIVATE(console, nbcon_seq)));
	console_srcu_read_unlock(cookie);
}

SHIM(void, bt_spin_a_millisecond, void) { mdelay(1); }

/* Reserved memory */

SHIM(void *, bt_reserved_map, const char *name, u64 *start, u64 *size)
{
	phys_addr_t found_start, found_size;

	if (!reserve_mem_find_by_name(name, &found_start, &found_size))
		return NULL;
	*start = found_start;
	*size = found_size;
	return memremap(found_start, found_size, MEMREMAP_WB);
}

SHIM(void, bt_write_back, void *start, size_t size) { arch_wb_cache_pmem(start, size); }

/* The boot's id has no accessor, and /proc may not be mounted yet. */
SHIM(ssize_t, bt_read_proc, const char *name, char *buffer, size_t size)
{
	struct vfsmount *proc = vfs_kern_mount(get_fs_type("proc"), SB_KERNMOUNT, "proc", NULL);
	struct file *file = IS_ERR(proc) ? ERR_CAST(proc) : file_open_root_mnt(proc, name, O_RDONLY, 0);
	ssize_t length = IS_ERR(file) ? PTR_ERR(file) : kernel_read(file, buffer, size, &file->f_pos);

	if (!IS_ERR(file))
		fput(file);
	if (!IS_ERR(proc))
		mntput(proc);
	return length;
}
