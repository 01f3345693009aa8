/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BOOTTRACE_SHIM_H
#define BOOTTRACE_SHIM_H

#include <linux/err.h>
#include <linux/slab.h>

/* Defines a function that only Rust calls, and that has no prototype elsewhere. */
#define SHIM(type, name, ...)	\
	type name(__VA_ARGS__);	\
	type name(__VA_ARGS__)

/*
 * A registration is a kernel structure beside a Rust callback and its context. The function
 * that makes one returns it, or an error pointer; another takes it, unregisters it and frees it.
 */
#define NEW_REGISTRATION(type, name)				\
	type *name = kzalloc(sizeof(type), GFP_KERNEL);		\
	if (!name)						\
		return ERR_PTR(-ENOMEM)

static inline void *registered(void *registration, int error)
{
	if (!error)
		return registration;
	kfree(registration);
	return ERR_PTR(error);
}

#endif
