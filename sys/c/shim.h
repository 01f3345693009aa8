/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BOOTTRACE_SHIM_H
#define BOOTTRACE_SHIM_H

#include <linux/types.h>

#include "differences.h"

/* Defines a function that only Rust calls, and that has no prototype elsewhere. */
#define SHIM(type, name, ...)	\
	type name(__VA_ARGS__);	\
	type name(__VA_ARGS__)

/* The functions of include/boottrace.h, and where they enter Rust. */
enum bt_api_call { BT_MARKER, BT_ENTER, BT_EXIT, BT_WAIT, BT_UNWAIT, BT_HOLD, BT_RELEASE };
void bt_api_called(enum bt_api_call call, const char *text, size_t length);

/* Where Rust starts when it is built in, and the functions that the linker then puts around all the others. */
int bt_start_built_in(void);
void bt_first_function(void);
void bt_last_function(void);

#endif
