// SPDX-License-Identifier: GPL-2.0
/* A crowd of `count` devices, whose probes take no time. A `fleeting` one goes at once. */
#include <linux/module.h>
#include <linux/platform_device.h>

static unsigned int count;
static bool fleeting;
module_param(count, uint, 0);
module_param(fleeting, bool, 0);

static int crowd_probe(struct platform_device *device)
{
	return 0;
}

static struct platform_driver driver = { .driver.name = "bt-crowd", .probe = crowd_probe };

static int __init devices_init(void)
{
	int error = platform_driver_register(&driver);
	unsigned int id;

	for (id = 0; id < count && !error; id++) {
		struct platform_device *device = platform_device_register_simple("bt-crowd", id, NULL, 0);

		error = PTR_ERR_OR_ZERO(device);
		if (fleeting)
			platform_device_unregister(device);
	}
	return error;
}
module_init(devices_init);

MODULE_DESCRIPTION("A crowd of devices, for boottrace's tests");
MODULE_LICENSE("GPL");
