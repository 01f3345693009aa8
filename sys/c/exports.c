// SPDX-License-Identifier: GPL-2.0
/* The functions of include/boottrace.h. Rust cannot define one with variable arguments. */
#include <linux/kernel.h>
#include <linux/module.h>

#include "shim.h"

#define EXPORT(call, name)							\
	__printf(1, 2) SHIM(void, name, const char *format, ...)		\
	{									\
		char text[192];							\
		va_list arguments;						\
		size_t length;							\
										\
		va_start(arguments, format);					\
		length = vscnprintf(text, sizeof(text), format, arguments);	\
		va_end(arguments);						\
		bt_api_called(call, text, length);				\
	}									\
	EXPORT_SYMBOL_GPL(name)

EXPORT(BT_MARKER, boottrace);
EXPORT(BT_ENTER, boottrace_enter);
EXPORT(BT_EXIT, boottrace_exit);
EXPORT(BT_WAIT, boottrace_wait);
EXPORT(BT_UNWAIT, boottrace_unwait);
EXPORT(BT_HOLD, boottrace_hold);
EXPORT(BT_RELEASE, boottrace_release);
