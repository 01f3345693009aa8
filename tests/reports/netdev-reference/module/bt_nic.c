// SPDX-License-Identifier: GPL-2.0
/* A network driver that unregisters its interface at shutdown, which waits until nothing refers to that. */
#include <linux/etherdevice.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/platform_device.h>

static const struct net_device_ops operations;

static int nic_probe(struct platform_device *device)
{
	struct net_device *interface = devm_alloc_etherdev(&device->dev, 0);

	if (!interface)
		return -ENOMEM;
	strscpy(interface->name, "lan0");
	interface->netdev_ops = &operations;
	SET_NETDEV_DEV(interface, &device->dev);
	platform_set_drvdata(device, interface);
	return register_netdev(interface);
}

static void nic_shutdown(struct platform_device *device)
{
	ktime_t start = ktime_get();

	unregister_netdev(platform_get_drvdata(device));
	pr_err("truth netdev-reference %lld\n", ktime_ms_delta(ktime_get(), start));
}

static struct platform_driver driver = { .driver.name = "bt-nic", .probe = nic_probe, .shutdown = nic_shutdown };

static int __init nic_init(void)
{
	return platform_driver_register(&driver) ?:
	       PTR_ERR_OR_ZERO(platform_device_register_simple("bt-nic", PLATFORM_DEVID_NONE, NULL, 0));
}
module_init(nic_init);

MODULE_DESCRIPTION("A network driver, for boottrace's tests");
MODULE_LICENSE("GPL");
