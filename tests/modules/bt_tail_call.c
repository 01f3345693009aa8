// SPDX-License-Identifier: GPL-2.0
/* A device whose shutdown ends in a tail call on a mutex that is no device's, and so returns to device_shutdown. */
#include <linux/device.h>
#include <linux/module.h>
#include <linux/mutex.h>

#include "truth.h"

/* What lies where a device's name and driver would is no address at all. */
static struct {
	char before[offsetof(struct device, mutex)];
	struct mutex mutex;
	char after[sizeof(struct device)];
} decoy;

static void ends_by_locking(struct device *device)
{
	mutex_lock(&decoy.mutex);
}

static void slow_shutdown(struct device *device)
{
	sleep_and_tell("shutdown", 1000);
}

static struct bus_type locking_bus = { .name = "bt_locking", .shutdown = ends_by_locking };
static struct bus_type slow_bus = { .name = "bt_slow", .shutdown = slow_shutdown };

static void release(struct device *device)
{
}

/* The last to be registered is the first to be shut down. */
static struct device next = { .init_name = "bt-next", .bus = &slow_bus, .release = release };
static struct device locker = { .init_name = "bt-locker", .bus = &locking_bus, .release = release };

static int __init tail_call_init(void)
{
	memset(&decoy, 0x5a, sizeof(decoy));
	mutex_init(&decoy.mutex);
	return bus_register(&locking_bus) ?: bus_register(&slow_bus) ?: device_register(&next) ?: device_register(&locker);
}
module_init(tail_call_init);

MODULE_DESCRIPTION("A tail call on a mutex during device_shutdown, for boottrace's tests");
MODULE_LICENSE("GPL");
