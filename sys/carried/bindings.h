/* SPDX-License-Identifier: GPL-2.0 */
/* What the carried part of the `kernel` crate needs of the target's headers, and what sys/ takes from its bindings. */
#include <linux/blk_types.h>
#include <linux/blkdev.h>
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/elf.h>
#include <linux/errname.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

/* The crate defines it. */
char *rust_fmt_argument(char *start, char *end, const void *arguments);

/* Macros that bindgen cannot work out by itself. The build strips the prefix. */
#define CONSTANT(type, name) const type CARRIED_##name = name

CONSTANT(size_t, ARCH_KMALLOC_MINALIGN);
CONSTANT(size_t, PAGE_SIZE);
CONSTANT(gfp_t, GFP_ATOMIC);
CONSTANT(gfp_t, GFP_KERNEL);
CONSTANT(gfp_t, GFP_KERNEL_ACCOUNT);
CONSTANT(gfp_t, GFP_NOWAIT);
CONSTANT(gfp_t, __GFP_HIGHMEM);
CONSTANT(gfp_t, __GFP_NOWARN);
CONSTANT(gfp_t, __GFP_ZERO);

/* The crate has a name for each error number. Nothing here returns these. */
#ifndef EFSBADCRC
#define EFSBADCRC EBADMSG
#define EFSCORRUPTED EUCLEAN
#endif
#ifndef EFTYPE
#define EFTYPE EINVAL
#endif
