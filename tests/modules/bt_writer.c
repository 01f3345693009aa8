// SPDX-License-Identifier: GPL-2.0
/*
 * Writes self-checking records from a task, an interrupt and an NMI, and counts them.
 * A marker is "CONTEXT:N N N N N N", where N modulo 3 gives the context, so one that mixes two records shows it.
 * With `topics` the records are pairs of an enter and an exit, named "CONTEXT:N ~N" in hex with N modulo 32 dots.
 */
#include <boottrace.h>
#include <linux/irq_work.h>
#include <linux/module.h>

#include "older_kernels.h"

enum context { TASK, IRQ, NMI };

static atomic_long_t written;
static bool topics;
module_param(topics, bool, 0);

static void write_one(enum context context)
{
	static const char *const names[] = { "task", "irq", "nmi" };
	long n = atomic_long_add_return(1 + topics, &written) * 3 + context;
	char name[64];

	if (!topics) {
		boottrace("%s:%ld %ld %ld %ld %ld %ld", names[context], n, n, n, n, n, n);
		return;
	}
	sprintf(name, "%s:%x %x%.*s", names[context], (u32)n, ~(u32)n, (int)(n % 32), "...............................");
	boottrace_enter("%s", name);
	boottrace_exit("%s", name);
}

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>

static DEFINE_PER_CPU(bool, nmi_wanted);

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	if (this_cpu_xchg(nmi_wanted, false))
		write_one(NMI);
	return NMI_HANDLED;
}

/* The NMI goes to the next CPU, where it may land in the middle of a record. */
static void send_nmi(void)
{
	unsigned int cpu = cpumask_next(smp_processor_id(), cpu_online_mask);

	cpu = cpu < nr_cpu_ids ? cpu : cpumask_first(cpu_online_mask);
	per_cpu(nmi_wanted, cpu) = true;
	__apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
}

static int __init writer_init(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, "bt_writer");
}
module_init(writer_init);

static void __exit writer_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, "bt_writer");
}
module_exit(writer_exit);
#else
/* On arm64 a module cannot send one. */
static void send_nmi(void) { }
#endif

static void on_interrupt(struct irq_work *work)
{
	write_one(IRQ);
	send_nmi();
}

static struct irq_work interrupt = IRQ_WORK_INIT_HARD(on_interrupt);

/* Writing N to the parameter writes N records from the task. */
static int write_rounds(const char *text, const struct kernel_param *parameter)
{
	long rounds, round;
	int error = kstrtol(text, 0, &rounds);

	if (error)
		return error;
	/* Other writers run meanwhile. */
	kernel_param_unlock(THIS_MODULE);
	for (round = 0; round < rounds; round += 1 + topics) {
		write_one(TASK);
		if (round % 8 == 0)
			irq_work_queue(&interrupt);
		cond_resched();
	}
	irq_work_sync(&interrupt);
	kernel_param_lock(THIS_MODULE);
	return 0;
}

static int show_written(char *text, const struct kernel_param *parameter)
{
	/* A CPU answers this only after any NMI that was on its way. */
	kick_all_cpus_sync();
	return sprintf(text, "%ld\n", atomic_long_read(&written));
}

module_param_call(rounds, write_rounds, NULL, NULL, 0200);
module_param_call(written, NULL, show_written, NULL, 0400);

MODULE_DESCRIPTION("Records from every context, for boottrace's tests");
MODULE_LICENSE("GPL");
