// SPDX-License-Identifier: GPL-2.0
/*
 * A threaded console as slow as a real 115200 baud line. It writes to a PC's second serial port.
 * It has no write_atomic, so the kernel's own flush always fails, as it does when the thread is busy.
 */
#include <linux/console.h>
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/module.h>

#define SECOND_PORT 0x2f8
#define US_FOR_A_BYTE 87

static DEFINE_SPINLOCK(port_lock);

static void write_line(struct console *console, struct nbcon_write_context *context)
{
	if (!nbcon_enter_unsafe(context))
		return;
	for (unsigned int index = 0; index < context->len; index++) {
		outb(context->outbuf[index], SECOND_PORT);
		udelay(US_FOR_A_BYTE);
	}
	nbcon_exit_unsafe(context);
}

static void lock_port(struct console *console, unsigned long *flags)
{
	spin_lock_irqsave(&port_lock, *flags);
}

static void unlock_port(struct console *console, unsigned long flags)
{
	spin_unlock_irqrestore(&port_lock, flags);
}

static struct console slow_console = {
	.name = "slow",
	.flags = CON_ENABLED | CON_NBCON,
	.write_thread = write_line,
	.device_lock = lock_port,
	.device_unlock = unlock_port,
};

static int __init start(void)
{
	register_console(&slow_console);
	return 0;
}
module_init(start);

MODULE_DESCRIPTION("A slow console, for the tests");
MODULE_LICENSE("GPL");
