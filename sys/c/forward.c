// SPDX-License-Identifier: GPL-2.0
/*
 * The macros, inline functions and bit fields that Rust cannot reach, each forwarded as it is. Where
 * the kernel has a helper for Rust, ours is for a recording path: the kernel's own can be traced.
 */
#include <linux/binfmts.h>
#include <linux/blk-mq.h>
#include <linux/cgroup.h>
#include <linux/console.h>
#include <linux/cpuhotplug.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/fprobe.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/irq_work.h>
#include <linux/kmsg_dump.h>
#include <linux/kprobes.h>
#include <linux/libnvdimm.h>
#include <linux/mount.h>
#include <linux/msi.h>
#include <linux/netdevice.h>
#include <linux/perf_event.h>
#include <linux/platform_device.h>
#include <linux/proc_fs.h>
#include <linux/ratelimit.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/security.h>
#include <linux/sort.h>
#include <linux/trace.h>
#include <linux/trace_events.h>
#include <linux/tracepoint.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>
#include <linux/vmstat.h>
#include <net/sock.h>
#include <asm/irq_regs.h>
#include <asm/syscall.h>

#include "shim.h"

/* The present moment */

struct bt_here {
	u64 time;
	struct task_struct *task;
	u32 cpu;
	bool in_task;
};

SHIM(void, bt_here, struct bt_here *here)
{
	here->task = current;
	here->in_task = in_task();
	here->cpu = raw_smp_processor_id();
	here->time = ktime_get_mono_fast_ns();
}

SHIM(u32, bt_this_cpu, void) { return raw_smp_processor_id(); }
SHIM(struct task_struct *, bt_current, void) { return current; }
SHIM(u32, bt_current_tid, void) { return current->pid; }
SHIM(bool, bt_is_on_stack, const void *object) { return object_is_on_stack(object); }
SHIM(bool, bt_in_hard_interrupt, void) { return nmi_count() | hardirq_count(); }
SHIM(bool, bt_in_soft_interrupt, void) { return in_serving_softirq(); }
SHIM(struct pt_regs *, bt_get_irq_regs, void) { return get_irq_regs(); }
SHIM(bool, bt_user_mode, struct pt_regs *regs) { return user_mode(regs); }
SHIM(unsigned long, bt_instruction_pointer, struct pt_regs *regs) { return instruction_pointer(regs); }
SHIM(void, bt_syscall_arguments, unsigned long *six) { syscall_get_arguments(current, task_pt_regs(current), six); }

/* Scheduling and CPUs */

SHIM(void, bt_rcu_enter, void) { rcu_read_lock_sched_notrace(); }
SHIM(void, bt_rcu_leave, void) { rcu_read_unlock_sched_notrace(); }
SHIM(void, bt_cond_resched, void) { cond_resched(); }
SHIM(bool, bt_cpu_possible, unsigned int cpu) { return cpu_possible(cpu); }
SHIM(unsigned int, bt_cpu_numbers, void) { return nr_cpu_ids; }
SHIM(unsigned int, bt_online_cpus, void) { return num_online_cpus(); }
SHIM(void, bt_on_each_cpu, smp_call_func_t function, void *context) { on_each_cpu(function, context, true); }
SHIM(struct workqueue_struct *, bt_default_workqueue, void) { return system_dfl_wq; }
SHIM(void, bt_init_delayed_work, struct delayed_work *work, work_func_t run) { INIT_DELAYED_WORK(work, run); }
/* Each use of the macro is a class of its own to lockdep. */
SHIM(void, bt_init_outer_work, struct delayed_work *work, work_func_t run) { INIT_DELAYED_WORK(work, run); }

SHIM(void, bt_mod_delayed_work, struct workqueue_struct *queue, struct delayed_work *work, unsigned int milliseconds)
{
	mod_delayed_work(queue, work, msecs_to_jiffies(milliseconds));
}

SHIM(void, bt_disable_delayed_work, struct delayed_work *work) { disable_delayed_work_sync(work); }
SHIM(bool, bt_work_pending, struct work_struct *work) { return work_pending(work); }
SHIM(bool, bt_timer_pending, struct timer_list *timer) { return timer_pending(timer); }
SHIM(bool, bt_hrtimer_is_hard, struct hrtimer *timer) { return timer->is_hard; }
SHIM(bool, bt_hrtimer_is_queued, struct hrtimer *timer) { return hrtimer_is_queued(timer); }
SHIM(void, bt_init_irq_work, struct irq_work *work, void (*run)(struct irq_work *)) { *work = IRQ_WORK_INIT_HARD(run); }

typedef int (*bt_hotplug_callback)(unsigned int cpu, struct hlist_node *node);

SHIM(int, bt_cpuhp_setup_state, const char *name, bt_hotplug_callback comes, bt_hotplug_callback goes)
{
	return cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, name, comes, goes);
}

/* Tasks */

SHIM(unsigned long, bt_stack_kib, void) { return global_node_page_state(NR_KERNEL_STACK_KB); }
SHIM(bool, bt_task_in_iowait, struct task_struct *task) { return task->in_iowait; }
SHIM(bool, bt_task_is_last, struct task_struct *task) { return !atomic_read(&task->signal->live); }
SHIM(bool, bt_task_in_execve, struct task_struct *task) { return task->in_execve; }
SHIM(struct task_struct *, bt_next_task, struct task_struct *task) { return next_task(task); }
SHIM(struct task_struct *, bt_next_thread, struct task_struct *task) { return __next_thread(task); }
SHIM(void, bt_task_lock, struct task_struct *task) { task_lock(task); }
SHIM(void, bt_task_unlock, struct task_struct *task) { task_unlock(task); }
SHIM(struct file *, bt_get_exe_file, struct mm_struct *memory) { return get_exe_file_rcu(memory); }
SHIM(struct pt_regs *, bt_task_pt_regs, struct task_struct *task) { return task_pt_regs(task); }
SHIM(bool, bt_in_native_call, struct task_struct *task) { return syscall_get_arch(task) == syscall_get_arch(&init_task); }

SHIM(int, bt_syscall_of, struct task_struct *task, struct pt_regs *regs, unsigned long *six)
{
	syscall_get_arguments(task, regs, six);
	return syscall_get_nr(task, regs);
}

#ifdef CONFIG_CGROUPS
SHIM(struct cgroup *, bt_task_cgroup, struct task_struct *task) { return task_dfl_cgroup(task); }
SHIM(int, bt_cgroup_path, struct cgroup *cgroup, char *buffer, size_t size) { return cgroup_path(cgroup, buffer, size); }
#endif

/* Memory, modules and devices */

SHIM(unsigned long, bt_total_pages, void) { return totalram_pages(); }
SHIM(void *, bt_vmalloc, size_t bytes, gfp_t flags) { return __vmalloc(bytes, flags); }
SHIM(bool, bt_find_reserved, const char *name, phys_addr_t *start, phys_addr_t *size) { return reserve_mem_find_by_name(name, start, size); }
SHIM(void, bt_write_back, void *start, size_t size) { arch_wb_cache_pmem(start, size); }
SHIM(void, bt_sort, void *items, size_t count, size_t size, cmp_func_t compare) { sort_nonatomic(items, count, size, compare, NULL); }
#ifdef CONFIG_MODULES
SHIM(bool, bt_within_module, unsigned long address, struct module *module) { return within_module(address, module); }
SHIM(bool, bt_within_init, unsigned long address, struct module *module) { return within_module_init(address, module); }
#endif
SHIM(void, bt_spin_lock, spinlock_t *lock) { spin_lock(lock); }
SHIM(void, bt_spin_unlock, spinlock_t *lock) { spin_unlock(lock); }
SHIM(const char *, bt_dev_name, const struct device *device) { return dev_name(device); }
SHIM(struct msi_desc *, bt_irq_msi, struct irq_data *irq) { return irq_data_get_msi_desc(irq); }
SHIM(struct device *, bt_msi_device, struct msi_desc *msi) { return msi->dev; }
SHIM(const char *, bt_kernel_release, void) { return init_utsname()->release; }

#ifdef MODULE
SHIM(struct kset *, bt_modules, void) { return THIS_MODULE->mkobj.kobj.kset; }
SHIM(unsigned long, bt_own_text, void) { return (unsigned long)module_text(THIS_MODULE); }
SHIM(unsigned long, bt_own_text_size, void) { return module_text_size(THIS_MODULE); }
#else
SHIM(struct kset *, bt_modules, void) { return READ_ONCE(module_kset); }
SHIM(unsigned long, bt_own_text, void) { return (unsigned long)bt_first_function; }
SHIM(unsigned long, bt_own_text_size, void) { return (unsigned long)bt_last_function - bt_own_text(); }
#endif

/* Files */

SHIM(u32, bt_encode_dev, dev_t device) { return new_encode_dev(device); }
SHIM(struct file *, bt_get_file, struct file *file) { return get_file(file); }
SHIM(unsigned long, bt_file_count, struct file *file) { return file_count(file); }
SHIM(struct file *, bt_file_of, struct files_struct *files, unsigned int fd) { return files_lookup_fd_locked(files, fd); }
SHIM(const struct path *, bt_file_path, struct file *file) { return &file->f_path; }
SHIM(bool, bt_file_is_frozen, struct file *file) { return READ_ONCE(file_inode(file)->i_sb->s_writers.frozen); }
SHIM(const char *, bt_dentry_name, struct dentry *dentry) { return (const char *)dentry->d_name.name; }
SHIM(u32, bt_dentry_name_length, struct dentry *dentry) { return dentry->d_name.len; }
SHIM(void *, bt_pde_data, const struct inode *inode) { return pde_data(inode); }
SHIM(void, bt_sysfs_attr_init, struct attribute *attribute) { sysfs_attr_init(attribute); }

/* Since Linux 7.3 each lies in an unnamed union, which C sees through and Rust does not. */
SHIM(void, bt_set_show_and_store, struct kobj_attribute *attribute,
     ssize_t (*show)(struct kobject *, struct kobj_attribute *, char *),
     ssize_t (*store)(struct kobject *, struct kobj_attribute *, const char *, size_t))
{
	attribute->show = show;
	attribute->store = store;
}

SHIM(struct file *, bt_open_in_mount, struct vfsmount *mount, const char *name)
{
	return file_open_root_mnt(mount, name, O_RDONLY, 0);
}

struct bt_sock {
	u16 family, sort, protocol, local_port, remote_port;
	u8 locks, state;
};

SHIM(void, bt_sock, struct sock *sock, struct bt_sock *facts)
{
	*facts = (struct bt_sock){ sock->sk_family, sock->sk_type, sock->sk_protocol, sock->sk_num,
				   ntohs(sock->sk_dport), sock->sk_userlocks, sock->sk_state };
}

/* Disks and network links */

struct bt_bio {
	struct block_device *device;
	u32 bytes;
	bool write, discard;
};

SHIM(void, bt_bio, struct bio *bio, struct bt_bio *facts)
{
	*facts = (struct bt_bio){ bio->bi_bdev, bio->bi_iter.bi_size, op_is_write(bio_op(bio)), op_is_discard(bio->bi_opf) };
}

SHIM(struct bio *, bt_request_bio, struct request *request) { return request->bio; }
SHIM(u64, bt_request_start, struct request *request) { return request->start_time_ns; }
SHIM(u32, bt_disk_number, struct block_device *device) { return device->bd_dev; }
SHIM(void *, bt_disk_holder, struct block_device *device) { return disk_holder(device); }
SHIM(const char *, bt_disk_name, struct block_device *device) { return dev_name(&device->bd_device); }

#ifdef CONFIG_NET
struct bt_link {
	const char *name;
	int index;
	bool up, carrier;
};

SHIM(struct net_device *, bt_first_link, void)
{
	return list_first_or_null_rcu(&init_net.dev_base_head, struct net_device, dev_list);
}

SHIM(struct net_device *, bt_next_link, struct net_device *link) { return next_net_device_rcu(link); }

SHIM(void, bt_link, struct net_device *link, struct bt_link *facts)
{
	*facts = (struct bt_link){ link->name, link->ifindex, netif_running(link), netif_carrier_ok(link) };
}
#endif

/* The kernel log, whose functions are inline without CONFIG_PRINTK */

static DEFINE_RATELIMIT_STATE(complaints, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);

SHIM(bool, bt_may_complain, void) { return ___ratelimit(&complaints, KBUILD_MODNAME); }
SHIM(u64, bt_local_clock, void) { return local_clock(); }
SHIM(int, bt_kmsg_dump_register, struct kmsg_dumper *dumper) { return kmsg_dump_register(dumper); }
SHIM(int, bt_kmsg_dump_unregister, struct kmsg_dumper *dumper) { return kmsg_dump_unregister(dumper); }
SHIM(enum kmsg_dump_reason, bt_dump_reason, bt_dump_detail detail) { return dump_reason(detail); }
SHIM(const char *, bt_dump_description, bt_dump_detail detail) { return dump_description(detail); }
SHIM(void, bt_kmsg_dump_rewind, struct kmsg_dump_iter *iterator) { kmsg_dump_rewind(iterator); }

SHIM(bool, bt_kmsg_dump_get_line, struct kmsg_dump_iter *iterator, char *line, size_t size, size_t *length)
{
	return kmsg_dump_get_line(iterator, false, line, size, length);
}

#ifdef HAS_THREADED_CONSOLES
SHIM(short, bt_console_flags, struct console *console) { return console_srcu_read_flags(console); }
SHIM(u64, bt_console_seq, struct console *console) { return atomic_long_read(&ACCESS_PRIVATE(console, nbcon_seq)); }
#endif

/* Probes */

SHIM(int, bt_kprobes_locked_down, void) { return security_locked_down(LOCKDOWN_KPROBES); }
SHIM(void, bt_tracepoints_synchronize, void) { tracepoint_synchronize_unregister(); }
SHIM(struct kretprobe *, bt_get_kretprobe, struct kretprobe_instance *instance) { return get_kretprobe(instance); }
SHIM(unsigned long, bt_regs_return_value, struct pt_regs *regs) { return regs_return_value(regs); }

SHIM(unsigned long, bt_function_argument, bt_hook_regs *regs, unsigned int index) { return hook_argument(regs, index); }
SHIM(unsigned long, bt_function_result, bt_hook_regs *regs) { return hook_result(regs); }

#ifdef HAS_FPROBE
SHIM(int, bt_register_fprobe, struct fprobe *probe, unsigned long *addresses, int count, int calls)
{
	fprobe_set_room(probe, calls);
	return register_fprobe_ips(probe, addresses, count);
}
#else
SHIM(unsigned long, bt_function_caller, struct pt_regs *regs) { return caller_at_entry(regs); }
#endif

#ifdef CONFIG_EVENT_TRACING
SHIM(struct trace_array *, bt_trace_instance, const char *name) { return trace_array_named(name); }
#endif

SHIM(void, bt_perf_exclude, struct perf_event_attr *attributes, bool kernel, bool user, bool hypervisor)
{
	attributes->exclude_kernel = kernel;
	attributes->exclude_user = user;
	attributes->exclude_hv = hypervisor;
}
