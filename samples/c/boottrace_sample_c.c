// SPDX-License-Identifier: GPL-2.0
/* A driver that times one step of its start-up. */
#include <linux/delay.h>
#include <linux/module.h>

#include "boottrace.h"

static int __init sample_init(void)
{
	int port = 3;

	boottrace("sample_c:reset of port %d start", port);
	msleep(20);
	boottrace("sample_c:reset of port %d done", port);
	return 0;
}
module_init(sample_init);

static void __exit sample_exit(void)
{
}
module_exit(sample_exit);

MODULE_DESCRIPTION("An example of boottrace.h");
MODULE_LICENSE("GPL");
