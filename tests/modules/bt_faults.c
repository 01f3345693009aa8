// SPDX-License-Identifier: GPL-2.0
/* Drivers with planted faults. Each parameter plants one. */
#include <boottrace.h>
#include <linux/firmware.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "older_kernels.h"
#include "truth.h"

static unsigned int probe_ms, probe_error, spin_ms, supplier_ms, kthread_ms, topic_ms, shutdown_ms;
static bool broken;
static char *hang = "";
module_param(probe_ms, uint, 0);
module_param(probe_error, uint, 0);
module_param(spin_ms, uint, 0);
module_param(supplier_ms, uint, 0);
module_param(kthread_ms, uint, 0);
module_param(topic_ms, uint, 0);
module_param(shutdown_ms, uint, 0);
module_param(broken, bool, 0);
module_param(hang, charp, 0);

/* Registers a driver "bt_NAME", and returns its device "bt-NAME". */
#define PLANT(stem, ...) ({									\
	static const struct platform_device_id ids[] = { { "bt-" #stem }, { } };		\
	static struct platform_driver driver = { .driver.name = "bt_" #stem, .id_table = ids, __VA_ARGS__ }; \
	platform_driver_register(&driver);							\
	platform_device_register_simple("bt-" #stem, PLATFORM_DEVID_NONE, NULL, 0);		\
})

static int slow_probe(struct platform_device *device)
{
	sleep_and_tell("probe", probe_ms);
	return -probe_error;
}

/* It never leaves its CPU, so only an interrupt on that CPU can take its stack. */
static int spinning_probe(struct platform_device *device)
{
	unsigned long end = jiffies + msecs_to_jiffies(spin_ms);

	guard(preempt)();
	while (time_before(jiffies, end))
		cpu_relax();
	return 0;
}

static int broken_probe(struct platform_device *device)
{
	const struct firmware *firmware;
	ktime_t start = ktime_get();

	request_firmware(&firmware, "bt/missing.bin", &device->dev);
	tell_truth("firmware", start);
	return -EIO;
}

static bool supplied;

static int consumer_probe(struct platform_device *device)
{
	static ktime_t first;

	first = first ?: ktime_get();
	if (!supplied)
		return dev_err_probe(&device->dev, -EPROBE_DEFER, "no clock from %s yet\n", "bt-supplier");
	tell_truth("deferred", first);
	return 0;
}

static int supplier_probe(struct platform_device *device)
{
	supplied = true;
	return 0;
}

static void supply(struct work_struct *work)
{
	PLANT(supplier, .probe = supplier_probe);
}

static DECLARE_DELAYED_WORK(late_supplier, supply);
static DECLARE_COMPLETION(held_up);
static bool calibrated;

static int hold_up(void *unused)
{
	sleep_and_tell("kthread", kthread_ms);
	complete(&held_up);
	return 0;
}

static int calibrate(void *unused)
{
	boottrace_enter("calibrate port %d", 7);
	sleep_and_tell("topic", topic_ms);
	boottrace_exit("calibrate port %d", 7);
	boottrace_release("calibration");
	WRITE_ONCE(calibrated, true);
	return 0;
}

static noinline void hang_for_ever(void)
{
	/* The loop calls nothing when it spins: an unwinder may skip the caller of a leaf function. */
	bool sleeps = !strcmp(hang, "sleep");

	if (!strcmp(hang, "atomic"))
		preempt_disable();
	if (!strcmp(hang, "irqoff"))
		local_irq_disable();
	while (READ_ONCE(hang)) {
		if (sleeps)
			msleep(60000);
		cpu_relax();
	}
}

static void slow_shutdown(struct platform_device *device)
{
	if (*hang)
		hang_for_ever();
	sleep_and_tell("shutdown", shutdown_ms);
}

static int keep_locked(void *device)
{
	device_lock(device);
	for (;;)
		schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
	return 0;
}

static int __init faults_init(void)
{
	if (probe_ms)
		PLANT(slow, .probe = slow_probe);
	if (spin_ms)
		PLANT(spinning, .probe = spinning_probe);
	if (broken)
		PLANT(broken, .probe = broken_probe);
	if (kthread_ms) {
		kthread_run(hold_up, NULL, "bt-holdup");
		wait_for_completion(&held_up);
	}
	if (topic_ms) {
		/* Polling, so that only the topic links the two threads. */
		boottrace_hold("calibration");
		boottrace_wait("calibration");
		kthread_run(calibrate, NULL, "bt-calibrate");
		while (!READ_ONCE(calibrated))
			msleep(10);
		boottrace_unwait("calibration");
	}
	if (supplier_ms) {
		PLANT(consumer, .probe = consumer_probe);
		schedule_delayed_work(&late_supplier, msecs_to_jiffies(supplier_ms));
	}
	if (shutdown_ms || *hang) {
		struct platform_device *stuck = PLANT(stuck, .shutdown = slow_shutdown);

		/* Shut down just before the other, and not to be blamed for it. */
		PLANT(innocent);
		if (!strcmp(hang, "lock"))
			kthread_run(keep_locked, &stuck->dev, "bt-locker");
	}
	return 0;
}
module_init(faults_init);

MODULE_DESCRIPTION("Planted faults for boottrace's tests");
MODULE_LICENSE("GPL");
