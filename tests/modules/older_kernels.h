/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/hrtimer.h>
#include <linux/mod_devicetable.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
#define __apic_send_IPI_mask apic->send_IPI_mask
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 9, 0)
#define system_bh_wq NULL
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define hrtimer_setup(timer, callback, clock, mode) (hrtimer_init(timer, clock, mode), (timer)->function = (callback))
#endif
