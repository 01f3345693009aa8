// SPDX-License-Identifier: GPL-2.0
/* A crowd of `count` devices, whose probes take no time and whose shutdowns take `shutdown_ms`. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/platform_device.h>

static unsigned int count, shutdown_ms;
module_param(count, uint, 0);
module_param(shutdown_ms, uint, 0);

static int crowd_probe(struct platform_device *device)
{
	return 0;
}

static void crowd_shutdown(struct platform_device *device)
{
	if (shutdown_ms)
		msleep(shutdown_ms);
}

static struct platform_driver driver = { .driver.name = "bt-crowd", .probe = crowd_probe, .shutdown = crowd_shutdown };

static int __init devices_init(void)
{
	int error = platform_driver_register(&driver);
	unsigned int id;

	for (id = 0; id < count && !error; id++)
		error = PTR_ERR_OR_ZERO(platform_device_register_simple("bt-crowd", id, NULL, 0));
	return error;
}
module_init(devices_init);

MODULE_DESCRIPTION("A crowd of devices, for boottrace's tests");
MODULE_LICENSE("GPL");
