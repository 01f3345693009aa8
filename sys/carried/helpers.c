// SPDX-License-Identifier: GPL-2.0
/*
 * The C that the carried crates call. A kernel with Rust has these itself. Those that the module never reaches are
 * only declared, so a new use of one fails at modpost.
 */
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../c/differences.h"

#define __rust_helper

#include <helpers/err.c>
#include <helpers/mutex.c>
#include <helpers/rcu.c>
#include <helpers/refcount.c>
#include <helpers/sync.c>
#include <helpers/time.c>

#ifdef __BINDGEN__
#include <helpers/atomic.c>
#include <helpers/atomic_ext.c>
#include <helpers/barrier.c>
#include <helpers/page.c>
#include <helpers/string.c>
#endif

__noreturn void rust_helper_BUG(void) { BUG(); }
bool rust_helper_is_vmalloc_addr(const void *address) { return is_vmalloc_addr(address); }

void rust_helper_hrtimer_setup(struct hrtimer *timer, enum hrtimer_restart (*function)(struct hrtimer *), clockid_t clock,
			       enum hrtimer_mode mode)
{
	hrtimer_setup(timer, function, clock, mode);
}

/*
 * The crate rounds a size up to its alignment, which is then kept, so `changes` has it pass the old size instead.
 * Nothing here asks for a node.
 */
void *rust_helper_krealloc_node_align(const void *old, size_t size, unsigned long old_size, gfp_t flags, int node)
{
	return krealloc(old, size, flags);
}

void *rust_helper_kvrealloc_node_align(const void *old, size_t size, unsigned long old_size, gfp_t flags, int node)
{
	return kvrealloc_from(old, old_size, size, flags);
}

void *rust_helper_vrealloc_node_align(const void *old, size_t size, unsigned long old_size, gfp_t flags, int node);
const char *rust_helper_errname(int error);

char *rust_fmt_argument(char *start, char *end, const void *arguments);

/* The crate's formats are a level and "%s: %pA", whose last part only a kernel with Rust knows. */
int rust_helper__printk(const char *format, ...)
{
	char line[400], *end;
	const char *prefix;
	va_list arguments;

	va_start(arguments, format);
	prefix = va_arg(arguments, const char *);
	end = rust_fmt_argument(line, line + sizeof(line), va_arg(arguments, const void *));
	va_end(arguments);
	return printk("%.2s%s: %.*s", format, prefix, (int)min_t(size_t, end - line, sizeof(line)), line);
}
