// SPDX-License-Identifier: GPL-2.0
/* Forwards notifiers, probes and deferred work to their wrappers in sys/. */
#include <linux/fprobe.h>
#include <linux/hrtimer.h>
#include <linux/kmsg_dump.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/reboot.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

#include "shim.h"

struct notifier {
	struct notifier_block block;
	void *context;
	void (*call)(void *context, unsigned long action, void *data);
	int (*remove)(struct notifier_block *block);
};

static int notify(struct notifier_block *block, unsigned long action, void *data)
{
	struct notifier *notifier = container_of(block, struct notifier, block);

	notifier->call(notifier->context, action, data);
	return NOTIFY_DONE;
}

static void *notifier_add(void *context, void *call, int priority, int (*add)(struct notifier_block *),
			  int (*remove)(struct notifier_block *))
{
	NEW_REGISTRATION(struct notifier, notifier);
	*notifier = (struct notifier){
		.block = { .notifier_call = notify, .priority = priority },
		.context = context, .call = call, .remove = remove,
	};
	return registered(notifier, add(&notifier->block));
}

SHIM(void *, bt_reboot_notifier_add, void *context, void *call, int priority)
{
	return notifier_add(context, call, priority, register_reboot_notifier, unregister_reboot_notifier);
}

SHIM(void *, bt_module_notifier_add, void *context, void *call, int priority)
{
	return notifier_add(context, call, priority, register_module_notifier, unregister_module_notifier);
}

SHIM(void, bt_notifier_remove, struct notifier *notifier)
{
	notifier->remove(&notifier->block);
	kfree(notifier);
}

const int bt_dump_panic = KMSG_DUMP_PANIC, bt_dump_emergency = KMSG_DUMP_EMERG,
	  bt_dump_shutdown = KMSG_DUMP_SHUTDOWN;
const unsigned long bt_reboot_halt = SYS_HALT, bt_reboot_power_off = SYS_POWER_OFF;

struct dumper {
	struct kmsg_dumper dumper;
	void *context;
	void (*call)(void *context, int reason, const char *description);
};

static void dump(struct kmsg_dumper *kmsg_dumper, struct kmsg_dump_detail *detail)
{
	struct dumper *dumper = container_of(kmsg_dumper, struct dumper, dumper);

	dumper->call(dumper->context, detail->reason, detail->description);
}

SHIM(void *, bt_dumper_add, void *context, void *call)
{
	NEW_REGISTRATION(struct dumper, dumper);
	*dumper = (struct dumper){
		.dumper = { .dump = dump, .max_reason = KMSG_DUMP_MAX },
		.context = context, .call = call,
	};
	return registered(dumper, kmsg_dump_register(&dumper->dumper));
}

SHIM(void, bt_dumper_remove, struct dumper *dumper)
{
	kmsg_dump_unregister(&dumper->dumper);
	kfree(dumper);
}

struct return_probe {
	struct kretprobe probe;
	void *context;
	u64 (*entered)(void *context);
	void (*returned)(void *context, u64 note, unsigned long value);
};

static int probe_entered(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct return_probe *probe = (struct return_probe *)get_kretprobe(instance);

	/* NULL once the probe is being unregistered. */
	if (probe)
		*(u64 *)instance->data = probe->entered(probe->context);
	return 0;
}

static int probe_returned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct return_probe *probe = (struct return_probe *)get_kretprobe(instance);

	if (probe)
		probe->returned(probe->context, *(u64 *)instance->data, regs_return_value(regs));
	return 0;
}

SHIM(void *, bt_kretprobe_add, const char *symbol, int instances, void *context, void *entered, void *returned)
{
	NEW_REGISTRATION(struct return_probe, probe);
	probe->probe.kp.symbol_name = symbol;
	probe->probe.kp.flags = KPROBE_FLAG_DISABLED;
	probe->probe.entry_handler = probe_entered;
	probe->probe.handler = probe_returned;
	probe->probe.maxactive = instances;
	probe->probe.data_size = sizeof(u64);
	probe->context = context;
	probe->entered = entered;
	probe->returned = returned;
	return registered(probe, register_kretprobe(&probe->probe));
}

SHIM(int, bt_kretprobe_enable, struct kretprobe *probe) { return enable_kretprobe(probe); }
SHIM(void *, bt_kretprobe_address, struct kretprobe *probe) { return probe->kp.addr; }
SHIM(bool, bt_kretprobe_gone, struct kretprobe *probe) { return kprobe_gone(&probe->kp); }
SHIM(u64, bt_kretprobe_missed, struct kretprobe *probe) { return probe->nmissed + probe->kp.nmissed; }

SHIM(void, bt_kretprobe_remove, struct kretprobe *probe)
{
	unregister_kretprobe(probe);
	kfree(probe);
}

SHIM(void *, bt_lookups_new, int count) { return kcalloc(count, sizeof(struct kprobe), GFP_KERNEL); }

/* A kprobe that is never enabled is the cheapest way for a module to find a function. */
SHIM(void *, bt_lookup, struct kprobe *lookups, int index, const char *symbol)
{
	struct kprobe *probe = &lookups[index];

	*probe = (struct kprobe){ .symbol_name = symbol, .flags = KPROBE_FLAG_DISABLED };
	return register_kprobe(probe) ? NULL : probe->addr;
}

SHIM(void, bt_lookups_free, struct kprobe *lookups, struct kprobe **scratch, int count)
{
	for (int index = 0; index < count; index++)
		scratch[index] = &lookups[index];
	unregister_kprobes(scratch, count);
	kfree(lookups);
}

#ifdef CONFIG_FPROBE
struct function_probe {
	struct fprobe probe;
	void *context;
	bool (*entered)(void *context, unsigned long address, unsigned long caller, const unsigned long *arguments,
			u64 *note);
	void (*returned)(void *context, u64 note, unsigned long caller, unsigned long value);
};

static int function_entered(struct fprobe *fprobe, unsigned long address, unsigned long caller,
			    struct ftrace_regs *regs, void *note)
{
	struct function_probe *probe = container_of(fprobe, struct function_probe, probe);
	const unsigned long arguments[] = {
		ftrace_regs_get_argument(regs, 0), ftrace_regs_get_argument(regs, 1),
		ftrace_regs_get_argument(regs, 2), ftrace_regs_get_argument(regs, 3),
	};

	return !probe->entered(probe->context, address, caller, arguments, note);
}

static void function_returned(struct fprobe *fprobe, unsigned long address, unsigned long caller,
			      struct ftrace_regs *regs, void *note)
{
	struct function_probe *probe = container_of(fprobe, struct function_probe, probe);

	probe->returned(probe->context, *(u64 *)note, caller, ftrace_regs_get_return_value(regs));
}

SHIM(void *, bt_fprobe_add, unsigned long *addresses, int count, void *context, void *entered, void *returned)
{
	NEW_REGISTRATION(struct function_probe, probe);
	*probe = (struct function_probe){
		.probe = { .entry_handler = function_entered, .exit_handler = function_returned,
			   .entry_data_size = sizeof(u64) },
		.context = context, .entered = entered, .returned = returned,
	};
	return registered(probe, register_fprobe_ips(&probe->probe, addresses, count));
}

SHIM(u64, bt_fprobe_missed, struct fprobe *probe) { return probe->nmissed; }

SHIM(void, bt_fprobe_remove, struct fprobe *probe)
{
	unregister_fprobe(probe);
	kfree(probe);
}
#else
SHIM(void *, bt_fprobe_add, unsigned long *addresses, int count, void *context, void *entered, void *returned)
{
	return ERR_PTR(-EOPNOTSUPP);
}

SHIM(u64, bt_fprobe_missed, void *probe) { return 0; }
SHIM(void, bt_fprobe_remove, void *probe) { }
#endif

SHIM(void, bt_tracepoints_synchronize, void) { tracepoint_synchronize_unregister(); }

/* The list of modules is private, but /sys/module has the same ones. */
SHIM(void, bt_for_each_module, void *context, void (*visit)(void *context, struct module *module))
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct module_kobject *entry;

	guard(rcu)();
	guard(spinlock)(&modules->list_lock);
	list_for_each_entry(entry, &modules->list, kobj.entry)
		visit(context, entry->mod);
}

struct work {
	struct delayed_work work;
	void *context;
	void (*run)(void *context, struct work *work);
};

static void work_run(struct work_struct *item)
{
	struct work *work = container_of(item, struct work, work.work);

	work->run(work->context, work);
}

SHIM(void *, bt_work_add, void *context, void *run)
{
	NEW_REGISTRATION(struct work, work);
	INIT_DELAYED_WORK(&work->work, work_run);
	work->context = context;
	work->run = run;
	return work;
}

SHIM(void, bt_work_schedule, struct work *work, unsigned int milliseconds)
{
	mod_delayed_work(system_dfl_wq, &work->work, msecs_to_jiffies(milliseconds));
}

SHIM(void, bt_work_remove, struct work *work)
{
	disable_delayed_work_sync(&work->work);
	kfree(work);
}

struct ticker {
	struct hrtimer timer;
	u64 period;
	void *context;
	void (*tick)(void *context);
};

static enum hrtimer_restart ticker_expired(struct hrtimer *timer)
{
	struct ticker *ticker = container_of(timer, struct ticker, timer);

	ticker->tick(ticker->context);
	hrtimer_forward_now(timer, ticker->period);
	return HRTIMER_RESTART;
}

static void ticker_start(void *data)
{
	struct ticker *ticker = data;

	hrtimer_start(&ticker->timer, ticker->period, HRTIMER_MODE_REL_PINNED_HARD);
}

SHIM(void *, bt_ticker_add, int cpu, u64 period, void *context, void *tick)
{
	NEW_REGISTRATION(struct ticker, ticker);
	*ticker = (struct ticker){ .period = period, .context = context, .tick = tick };
	hrtimer_setup(&ticker->timer, ticker_expired, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	return registered(ticker, smp_call_function_single(cpu, ticker_start, ticker, true));
}

SHIM(void, bt_ticker_remove, struct ticker *ticker)
{
	hrtimer_cancel(&ticker->timer);
	kfree(ticker);
}
