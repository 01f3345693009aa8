# SPDX-License-Identifier: GPL-2.0

shims := sys/shim.o sys/shim_files.o sys/shim_hooks.o sys/shim_objects.o sys/shim_trace.o

obj-m := boottrace.o
boottrace-y := rust_boottrace.o $(shims)

# A tracer must not trace itself.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# A panic in a module is a kernel BUG, and no sum here is worth that. A test checks that none is left.
rustflags-y := -Coverflow-checks=n
