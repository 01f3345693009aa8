// SPDX-License-Identifier: GPL-2.0
/* Something to probe. It does not depend on boottrace.ko, so either can be removed first. */
#include <linux/async.h>
#include <linux/delay.h>
#include <linux/kobject.h>
#include <linux/module.h>

#include "truth.h"

int bt_target_sleep(int ms);

/* Weak, so that no compiler inlines it or changes its arguments. */
__weak noinline int bt_target_sleep(int ms)
{
	if (ms)
		msleep(ms);
	return 1000 + ms;
}

/* "MS [TIMES]" calls bt_target_sleep(MS). */
static ssize_t call_store(struct kobject *directory, struct kobj_attribute *attribute, const char *text, size_t length)
{
	int ms = 0, times = 1;

	sscanf(text, "%d %d", &ms, &times);
	while (times--)
		bt_target_sleep(ms);
	return length;
}

/* "MS" holds a spinlock for that long. */
static ssize_t lock_store(struct kobject *directory, struct kobj_attribute *attribute, const char *text, size_t length)
{
	static DEFINE_SPINLOCK(contended);
	ktime_t start = ktime_get();
	int ms = 0;

	sscanf(text, "%d", &ms);
	spin_lock(&contended);
	if (!ms)
		tell_truth("lock", start);
	while (ktime_ms_delta(ktime_get(), start) < ms)
		cpu_relax();
	spin_unlock(&contended);
	return length;
}

/* "MS" calls a function that a boot hooks, over and over for that long. */
static ssize_t barriers_store(struct kobject *directory, struct kobj_attribute *attribute, const char *text, size_t length)
{
	unsigned long end = jiffies + msecs_to_jiffies(simple_strtoul(text, NULL, 10));

	while (time_before(jiffies, end)) {
		async_synchronize_cookie(0);
		cond_resched();
	}
	return length;
}

/* The least that a write to sysfs can cost. */
static ssize_t nothing_store(struct kobject *directory, struct kobj_attribute *attribute, const char *text, size_t length)
{
	return length;
}

static struct kobj_attribute call = __ATTR_WO(call), lock = __ATTR_WO(lock), nothing = __ATTR_WO(nothing);
static struct kobj_attribute barriers = __ATTR_WO(barriers);
static const struct attribute *const files[] = { &call.attr, &lock.attr, &barriers.attr, &nothing.attr, NULL };
static struct kobject *directory;
static bool fail;
module_param(fail, bool, 0);

static int __init target_init(void)
{
	bt_target_sleep(0);
	if (fail)
		return -ENODEV;
	directory = kobject_create_and_add("bt_target", kernel_kobj);
	return directory ? sysfs_create_files(directory, files) : -ENOMEM;
}
module_init(target_init);

static void __exit target_exit(void)
{
	kobject_put(directory);
}
module_exit(target_exit);

MODULE_DESCRIPTION("Functions for boottrace's tests to probe");
MODULE_LICENSE("GPL");
