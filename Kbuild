# SPDX-License-Identifier: GPL-2.0

shims := sys/shim.o sys/shim_files.o sys/shim_hooks.o

obj-m := boottrace.o
boottrace-y := rust_boottrace.o $(shims)

# A tracer must not trace itself.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
