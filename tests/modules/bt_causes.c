// SPDX-License-Identifier: GPL-2.0
/* Long waits and runs inside the kernel, each with a cause to name. A parameter does each. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/workqueue.h>

#include "older_kernels.h"

#define LENGTH_MS 2500

static DECLARE_COMPLETION(done);
static DEFINE_MUTEX(bus_lock);

/* A host controller, which finishes in a tasklet or, as USB does, in a work item of the same soft interrupt. */
static int irq;
static struct hrtimer line;
static bool uses_tasklet;

static void bt_tasklet(struct tasklet_struct *tasklet)
{
	complete(&done);
}

static void bt_give_back(struct work_struct *work)
{
	complete(&done);
}

static DECLARE_TASKLET(tasklet, bt_tasklet);
static DECLARE_WORK(give_back, bt_give_back);

static irqreturn_t bt_interrupt(int irq, void *device)
{
	if (uses_tasklet || !system_bh_wq)
		tasklet_schedule(&tasklet);
	else
		queue_work(system_bh_wq, &give_back);
	return IRQ_HANDLED;
}

static enum hrtimer_restart bt_raise_line(struct hrtimer *timer)
{
	generic_handle_irq(irq);
	return HRTIMER_NORESTART;
}

static noinline void bt_transfer(void)
{
	hrtimer_start(&line, ms_to_ktime(LENGTH_MS), HRTIMER_MODE_REL_HARD);
	wait_for_completion(&done);
	barrier();
}

static noinline void bt_spin(void)
{
	for (int ms = 0; ms < LENGTH_MS; ms++) {
		mdelay(1);
		cond_resched();
	}
}

static noinline int bt_recover(void *unused)
{
	mutex_lock(&bus_lock);
	complete(&done);
	msleep(LENGTH_MS);
	mutex_unlock(&bus_lock);
	return 0;
}

static noinline void bt_take_bus(void)
{
	kthread_run(bt_recover, NULL, "bt_recovery");
	wait_for_completion(&done);
	guard(mutex)(&bus_lock);
}

/* PCI runs a probe in a worker on the device's own node. */
static noinline long bt_reset_controller(void *unused)
{
	msleep(LENGTH_MS);
	return 0;
}

static const struct file_operations no_operations;
static struct miscdevice node = { MISC_DYNAMIC_MINOR, "bt-late", &no_operations };

static int bt_probe(struct platform_device *device)
{
	if (device->id == 0)
		return work_on_cpu(0, bt_reset_controller, NULL);
	/* It does without its supplier once the kernel gives up on that. */
	if (driver_deferred_probe_check_state(&device->dev) == -EPROBE_DEFER)
		return -EPROBE_DEFER;
	return misc_register(&node);
}

static struct platform_driver driver = { .probe = bt_probe, .driver.name = "bt-controller" };

static int act(const char *what, const struct kernel_param *parameter)
{
	uses_tasklet = sysfs_streq(what, "tasklet");
	if (uses_tasklet || sysfs_streq(what, "usb"))
		bt_transfer();
	else if (sysfs_streq(what, "spin"))
		bt_spin();
	else if (sysfs_streq(what, "mutex"))
		bt_take_bus();
	else
		platform_device_register_simple("bt-controller", sysfs_streq(what, "deferred"), NULL, 0);
	return 0;
}
module_param_call(act, act, NULL, NULL, 0200);

static int __init causes_init(void)
{
	irq = irq_alloc_desc(0);
	if (irq < 0)
		return irq;
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_simple_irq);
	irq_clear_status_flags(irq, IRQ_NOREQUEST);
	hrtimer_setup(&line, bt_raise_line, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	return request_irq(irq, bt_interrupt, IRQF_NO_THREAD, "bt_hcd:usb9", NULL) ?: platform_driver_register(&driver);
}
module_init(causes_init);

MODULE_DESCRIPTION("Waits and runs with known causes, for boottrace's tests");
MODULE_LICENSE("GPL");
