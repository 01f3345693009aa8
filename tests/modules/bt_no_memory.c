// SPDX-License-Identifier: GPL-2.0
/*
 * Makes allocations fail: the `nth` of a module's init function, not counting the loader's own,
 * or the first of every call to the function `within`.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched.h>

static unsigned int nth;
static bool reached;
module_param(nth, uint, 0644);
module_param(reached, bool, 0444);

static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_COMING) {
		current->fail_nth = nth;
	} else if (nth) {
		reached = !current->fail_nth;
		current->fail_nth = nth = 0;
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = module_changed, .priority = INT_MIN };

static int entered(struct kprobe *probe, struct pt_regs *registers)
{
	current->fail_nth = 1;
	return 0;
}

static struct kprobe probe = { .pre_handler = entered };
static char *within;
module_param(within, charp, 0444);

static int __init no_memory_init(void)
{
	probe.symbol_name = within;
	return within ? register_kprobe(&probe) : register_module_notifier(&notifier);
}
module_init(no_memory_init);

static void __exit no_memory_exit(void)
{
	if (within)
		unregister_kprobe(&probe);
	else
		unregister_module_notifier(&notifier);
}
module_exit(no_memory_exit);

MODULE_DESCRIPTION("Failing allocations, for boottrace's tests");
MODULE_LICENSE("GPL");
