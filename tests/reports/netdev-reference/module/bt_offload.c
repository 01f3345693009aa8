// SPDX-License-Identifier: GPL-2.0
/* Keeps a reference to lan0 when that is unregistered. It lets go 6 s later, so that the guest does reboot. */
#include <linux/module.h>
#include <linux/netdevice.h>

static struct net_device *held;

static void let_go(struct work_struct *work)
{
	dev_put(held);
}

static DECLARE_DELAYED_WORK(late, let_go);

static int interface_changed(struct notifier_block *block, unsigned long event, void *about)
{
	static bool asked;

	if (event == NETDEV_UNREGISTER && netdev_notifier_info_to_dev(about) == held && !asked)
		asked = schedule_delayed_work(&late, 6 * HZ);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = interface_changed };

static int __init offload_init(void)
{
	held = dev_get_by_name(&init_net, "lan0");
	return held ? register_netdevice_notifier(&notifier) : -ENODEV;
}
module_init(offload_init);

MODULE_DESCRIPTION("A leaked reference to an interface, for boottrace's tests");
MODULE_LICENSE("GPL");
