// SPDX-License-Identifier: GPL-2.0
/* One bug for each of the debug kernel's checks, to show that a test run would notice it. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>

static char *bug = "";
module_param(bug, charp, 0);

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static long takes_a_pointer(void *pointer)
{
	return 0;
}

static int __init bugs_init(void)
{
	static int (*volatile takes_a_number)(int) = (void *)takes_a_pointer;
	static char *volatile memory;

	if (!strcmp(bug, "use-after-free")) {
		memory = kzalloc(32, GFP_KERNEL);
		kfree(memory);
		return READ_ONCE(*memory) * 0;
	}
	if (!strcmp(bug, "lock-order")) {
		lock_both(&first, &second);
		lock_both(&second, &first);
	}
	if (!strcmp(bug, "atomic-sleep")) {
		guard(preempt)();
		might_sleep();
	}
	if (!strcmp(bug, "wrong-type"))
		return takes_a_number(0);
	/* Several, because a stale copy of the last address may linger on a stack. */
	for (int count = 0; count < 8 && !strcmp(bug, "leak"); count++)
		memory = kmalloc(200, GFP_KERNEL);
	return 0;
}
module_init(bugs_init);

MODULE_DESCRIPTION("Planted bugs for the debug kernel");
MODULE_LICENSE("GPL");
