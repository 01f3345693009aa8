// SPDX-License-Identifier: GPL-2.0
/* A display driver whose probe busy-waits for each piece of the EDID of a monitor that never answers. */
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/platform_device.h>

static bool monitor_answered;

static noinline int read_edid_word(void)
{
	for (int tries = 0; tries < 160; tries++) {
		if (READ_ONCE(monitor_answered))
			return 0;
		mdelay(1);
	}
	return -ETIMEDOUT;
}

static int display_probe(struct platform_device *device)
{
	ktime_t start = ktime_get();

	for (int word = 0; word < 32; word++)
		read_edid_word();
	pr_err("truth spinning-probe %lld\n", ktime_ms_delta(ktime_get(), start));
	return 0;
}

static struct platform_driver driver = { .driver.name = "bt-display", .probe = display_probe };

static int __init display_init(void)
{
	return platform_driver_register(&driver) ?:
	       PTR_ERR_OR_ZERO(platform_device_register_simple("bt-display", PLATFORM_DEVID_NONE, NULL, 0));
}
module_init(display_init);

MODULE_DESCRIPTION("A probe that busy-waits, for boottrace's tests");
MODULE_LICENSE("GPL");
