// SPDX-License-Identifier: GPL-2.0
/* Two built-in drivers: an early one that sleeps in its probe, and one whose slower probe runs beside the initcalls. */
#include <linux/delay.h>
#include <linux/platform_device.h>

#include "truth.h"

static int slow_probe(struct platform_device *device)
{
	ktime_t start = ktime_get();

	msleep(device->id);
	tell_truth(device->name, start);
	return 0;
}

static struct platform_driver regulator = { .probe = slow_probe, .driver.name = "bt_regulator" };
static struct platform_driver panel = {
	.probe = slow_probe,
	.driver = { .name = "bt_panel", .probe_type = PROBE_PREFER_ASYNCHRONOUS },
};

static int __init add(struct platform_driver *driver, int ms)
{
	platform_device_register_simple(driver->driver.name, ms, NULL, 0);
	return platform_driver_register(driver);
}

static int __init regulator_init(void) { return add(&regulator, 800); }
subsys_initcall(regulator_init);

static int __init panel_init(void) { return add(&panel, 3000); }
late_initcall(panel_init);
