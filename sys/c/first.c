// SPDX-License-Identifier: GPL-2.0
/* The first object of a boottrace that is built in. */
#include <linux/init.h>
#include <linux/module.h>

#include "shim.h"

void bt_first_function(void) {}

static int __init boottrace_init(void) { return bt_start_built_in(); }

/* /sys/kernel and fprobes are set up by core initcalls. */
core_initcall_sync(boottrace_init);

MODULE_DESCRIPTION("Boot and shutdown tracing");
MODULE_LICENSE("GPL");
