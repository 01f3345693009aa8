// SPDX-License-Identifier: GPL-2.0
/* Makes one allocation of a module's init function fail. The loader's own are left alone. */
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

static int __init no_memory_init(void)
{
	return register_module_notifier(&notifier);
}
module_init(no_memory_init);

MODULE_DESCRIPTION("Failing allocations, for boottrace's tests");
MODULE_LICENSE("GPL");
