// SPDX-License-Identifier: GPL-2.0
/* Forwards ftrace and perf to sys/ftrace.rs and sys/perf.rs. */
#include <linux/cpuhotplug.h>
#include <linux/ftrace.h>
#include <linux/glob.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/timekeeping.h>

#include "shim.h"

SHIM(bool, bt_glob_match, const char *pattern, const char *text) { return glob_match(pattern, text); }
SHIM(bool, bt_within_module, unsigned long address, struct module *module) { return within_module(address, module); }
SHIM(bool, bt_within_init, unsigned long address, struct module *module) { return within_module_init(address, module); }
SHIM(bool, bt_cpu_possible, unsigned int cpu) { return cpu_possible(cpu); }
SHIM(unsigned long, bt_panic_address, void) { return (unsigned long)panic; }

SHIM(void, bt_own_text, unsigned long *start, unsigned long *size)
{
	*start = (unsigned long)THIS_MODULE->mem[MOD_TEXT].base;
	*size = THIS_MODULE->mem[MOD_TEXT].size;
}

#ifdef CONFIG_DYNAMIC_FTRACE
struct call {
	unsigned long address, caller, arguments[6];
	struct task_struct *task;
	u32 cpu, context;
};

struct tracer {
	struct ftrace_ops ops;
	void *context;
};

void bt_traced_call(void *context, const struct call *call);
void bt_counted_call(void *context, unsigned long address, unsigned long caller, u32 cpu, u32 pid);

#define ARGUMENT(index) (ftrace_regs_has_args(regs) ? ftrace_regs_get_argument(regs, index) : 0)

/* No array here is indexed, and the canary would be a twentieth of the cost. */
static __no_stack_protector void on_traced(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
					   struct ftrace_regs *regs)
{
	struct call call __uninitialized;

	preempt_disable_notrace();
	call = (struct call){
		address, caller,
		{ ARGUMENT(0), ARGUMENT(1), ARGUMENT(2), ARGUMENT(3), ARGUMENT(4), ARGUMENT(5) },
		current, raw_smp_processor_id(), preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET),
	};
	bt_traced_call(((struct tracer *)ops)->context, &call);
	preempt_enable_notrace();
}

static void on_counted(unsigned long address, unsigned long caller, struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	bt_counted_call(((struct tracer *)ops)->context, address, caller, raw_smp_processor_id(),
			in_task() ? current->tgid : 0);
}

SHIM(void *, bt_tracer_new, void *context, bool with_arguments)
{
	NEW_REGISTRATION(struct tracer, tracer);
	tracer->ops.func = with_arguments ? on_traced : on_counted;
	tracer->ops.flags = with_arguments && FTRACE_OPS_FL_SAVE_ARGS ? FTRACE_OPS_FL_SAVE_REGS_IF_SUPPORTED : 0;
	tracer->context = context;
	return tracer;
}

SHIM(int, bt_tracer_filter, struct ftrace_ops *ops, unsigned long *addresses, unsigned int count)
{
	return ftrace_set_filter_ips(ops, addresses, count, false, true);
}

SHIM(int, bt_tracer_start, struct ftrace_ops *ops) { return register_ftrace_function(ops); }

SHIM(void, bt_tracer_free, struct ftrace_ops *ops)
{
	if (ops->flags & FTRACE_OPS_FL_ENABLED)
		unregister_ftrace_function(ops);
	ftrace_free_filter(ops);
	kfree(ops);
}
#else
SHIM(void *, bt_tracer_new, void *context, bool with_arguments) { return ERR_PTR(-EOPNOTSUPP); }
SHIM(int, bt_tracer_filter, void *ops, unsigned long *addresses, unsigned int count) { return -EOPNOTSUPP; }
SHIM(int, bt_tracer_start, void *ops) { return -EOPNOTSUPP; }
SHIM(void, bt_tracer_free, void *ops) { }
#endif

#ifdef CONFIG_PERF_EVENTS
struct sampler {
	struct perf_event *event;
	void *context;
	void (*branch)(void *context, u64 from, u64 to);
};

/* The hardware gives the newest branch first. */
static void on_sample(struct perf_event *event, struct perf_sample_data *sample, struct pt_regs *regs)
{
	struct sampler *sampler = event->overflow_handler_context;
	u64 left = sample->sample_flags & PERF_SAMPLE_BRANCH_STACK ? sample->br_stack->nr : 0;

	while (left--)
		sampler->branch(sampler->context, sample->br_stack->entries[left].from, sample->br_stack->entries[left].to);
}

SHIM(void *, bt_sampler_add, unsigned int cpu, u64 period, bool kernel, bool user, void *context, void *branch)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .size = sizeof(attributes),
		.sample_period = period, .sample_type = PERF_SAMPLE_BRANCH_STACK, .sample_max_stack = 64,
		.exclude_kernel = !kernel, .exclude_user = !user, .exclude_hv = true,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | kernel * PERF_SAMPLE_BRANCH_KERNEL |
				      user * PERF_SAMPLE_BRANCH_USER,
	};
	NEW_REGISTRATION(struct sampler, sampler);
	sampler->context = context;
	sampler->branch = branch;
	sampler->event = perf_event_create_kernel_counter(&attributes, cpu, NULL, on_sample, sampler);
	return registered(sampler, PTR_ERR_OR_ZERO(sampler->event));
}

SHIM(void, bt_sampler_remove, struct sampler *sampler)
{
	perf_event_release_kernel(sampler->event);
	synchronize_rcu();
	kfree(sampler);
}
#else
SHIM(void *, bt_sampler_add, unsigned int cpu, u64 period, bool kernel, bool user, void *context, void *branch)
{
	return ERR_PTR(-EOPNOTSUPP);
}

SHIM(void, bt_sampler_remove, void *sampler) { }
#endif

struct cpu_watcher {
	struct hlist_node node;
	enum cpuhp_state state;
	void *context;
	void (*changed)(void *context, unsigned int cpu, bool online);
};

static int cpu_changed(struct hlist_node *node, unsigned int cpu, bool online)
{
	struct cpu_watcher *watcher = container_of(node, struct cpu_watcher, node);

	watcher->changed(watcher->context, cpu, online);
	return 0;
}

static int cpu_came(unsigned int cpu, struct hlist_node *node) { return cpu_changed(node, cpu, true); }
static int cpu_goes(unsigned int cpu, struct hlist_node *node) { return cpu_changed(node, cpu, false); }

SHIM(void *, bt_cpu_watcher_add, void *context, void *changed)
{
	int state, error;

	NEW_REGISTRATION(struct cpu_watcher, watcher);
	state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "boottrace:online", cpu_came, cpu_goes);
	if (state < 0)
		return registered(watcher, state);
	*watcher = (struct cpu_watcher){ .state = state, .context = context, .changed = changed };
	error = cpuhp_state_add_instance(state, &watcher->node);
	if (error)
		cpuhp_remove_multi_state(state);
	return registered(watcher, error);
}

SHIM(void, bt_cpu_watcher_remove, struct cpu_watcher *watcher)
{
	cpuhp_state_remove_instance(watcher->state, &watcher->node);
	cpuhp_remove_multi_state(watcher->state);
	kfree(watcher);
}
