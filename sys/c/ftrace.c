// SPDX-License-Identifier: GPL-2.0
/*
 * ftrace's two callbacks. They run at every traced call, so each gathers what only inline C can
 * read, and then calls Rust once and by name: an indirect call would cost a tenth of their budget.
 */
#include <linux/ftrace.h>
#include <linux/sched.h>

#include "shim.h"

struct bt_call {
	unsigned long address, caller;
	struct ftrace_regs *registers;
	struct task_struct *task;
};

/* `tracer` is the ftrace_ops, which a kernel without ftrace does not define. */
void bt_traced_call(const struct bt_call *call, unsigned long cpu, const void *tracer, unsigned long context);
void bt_counted_call(unsigned long address, unsigned long caller, const void *tracer, struct task_struct *task,
		     unsigned long cpu);

#define CONTEXT() (nmi_count() | hardirq_count() | in_serving_softirq())

SHIM(bool, bt_in_task, void) { return !CONTEXT(); }

#ifdef CONFIG_DYNAMIC_FTRACE
/* It has no array, and the canary would be a twentieth of the cost. */
__no_stack_protector SHIM(void, bt_on_traced, unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			  struct ftrace_regs *regs)
{
	struct bt_call call __uninitialized;

	preempt_disable_notrace();
	call = (struct bt_call){ address, caller, regs, current };
	bt_traced_call(&call, (unsigned int)raw_smp_processor_id(), ops, (u32)CONTEXT());
	preempt_enable_notrace();
}

SHIM(void, bt_on_counted, unsigned long address, unsigned long caller, struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	bt_counted_call(address, caller, ops, current, (unsigned int)raw_smp_processor_id());
}

/* Some architectures give a callback no registers. */
#define ARGUMENT(index) six[index] = ftrace_regs_has_args(regs) ? ftrace_regs_get_argument(regs, index) : 0

SHIM(void, bt_traced_arguments, struct ftrace_regs *regs, u64 *six)
{
	ARGUMENT(0), ARGUMENT(1), ARGUMENT(2), ARGUMENT(3), ARGUMENT(4), ARGUMENT(5);
}
#endif
