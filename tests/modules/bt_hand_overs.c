// SPDX-License-Identifier: GPL-2.0
/* Work items and timers that one task sets going, and that wake another. A parameter does each. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/workqueue.h>

#include "older_kernels.h"

#define DELAY_MS 600
#define WORK_MS 50

static DECLARE_COMPLETION(done);

static void bt_last_work(struct work_struct *work)
{
	msleep(WORK_MS);
	complete(&done);
}

static void bt_delayed_work(struct work_struct *work)
{
	complete(&done);
}

static DECLARE_WORK(last_work, bt_last_work);
static DECLARE_DELAYED_WORK(delayed_work, bt_delayed_work);

static void bt_first_work(struct work_struct *work)
{
	schedule_work(&last_work);
}

static DECLARE_WORK(first_work, bt_first_work);

static void bt_timer(struct timer_list *timer)
{
	complete(&done);
}

static enum hrtimer_restart bt_hrtimer(struct hrtimer *timer)
{
	complete(&done);
	return HRTIMER_NORESTART;
}

static DEFINE_TIMER(timer, bt_timer);
static struct hrtimer hrtimer;

/* More timers than boottrace can remember, so that it forgets who armed an older one. */
static void never(struct timer_list *timer)
{
}

static struct timer_list crowd[8192];

static DEFINE_MUTEX(mutex);
static DECLARE_RWSEM(rwsem);

static noinline void bt_locks(bool is_mutex)
{
	if (is_mutex)
		mutex_lock(&mutex);
	else
		down_write(&rwsem);
	msleep(2 * DELAY_MS);
	if (is_mutex)
		mutex_unlock(&mutex);
	else
		up_write(&rwsem);
}

static int act(const char *what, const struct kernel_param *parameter)
{
	/* The lock on a module's parameters would keep its callers in single file. */
	kernel_param_unlock(THIS_MODULE);
	if (sysfs_streq(what, "wait")) {
		wait_for_completion(&done);
	} else if (sysfs_streq(what, "work")) {
		schedule_work(&last_work);
	} else if (sysfs_streq(what, "chain")) {
		schedule_work(&first_work);
	} else if (sysfs_streq(what, "delayed")) {
		schedule_delayed_work(&delayed_work, msecs_to_jiffies(DELAY_MS));
	} else if (sysfs_streq(what, "timer")) {
		mod_timer(&timer, jiffies + msecs_to_jiffies(DELAY_MS));
	} else if (sysfs_streq(what, "cancel")) {
		timer_delete_sync(&timer);
	} else if (sysfs_streq(what, "hrtimer")) {
		hrtimer_start(&hrtimer, ms_to_ktime(DELAY_MS), HRTIMER_MODE_REL);
	} else if (sysfs_streq(what, "forgotten")) {
		mod_timer(&timer, jiffies + msecs_to_jiffies(4 * DELAY_MS));
		for (int i = 0; i < ARRAY_SIZE(crowd); i++) {
			timer_setup(&crowd[i], never, 0);
			mod_timer(&crowd[i], jiffies + HZ);
			timer_delete_sync(&crowd[i]);
		}
	} else {
		bt_locks(sysfs_streq(what, "mutex"));
	}
	kernel_param_lock(THIS_MODULE);
	return 0;
}
module_param_call(act, act, NULL, NULL, 0200);

static int __init hand_overs_init(void)
{
	hrtimer_setup(&hrtimer, bt_hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	return 0;
}
module_init(hand_overs_init);

static void __exit hand_overs_exit(void)
{
	hrtimer_cancel(&hrtimer);
	timer_shutdown_sync(&timer);
	cancel_delayed_work_sync(&delayed_work);
	cancel_work_sync(&first_work);
	cancel_work_sync(&last_work);
}
module_exit(hand_overs_exit);

MODULE_DESCRIPTION("Work items, timers and locks, for boottrace's tests");
MODULE_LICENSE("GPL");
