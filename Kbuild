# SPDX-License-Identifier: GPL-2.0

# scripts/add-to-kernel puts this in a kernel's tree, to be built in.
here := $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
built_in := $(if $(KBUILD_EXTMOD),,y)
ifeq ($(KBUILD_EXTMOD)$(CONFIG_RUST),)
RUST_CRATES := $(here)/crates
endif

obj-$(if $(built_in),y,m) := boottrace.o
boottrace-y := $(if $(built_in),sys/c/first.o) rust_boottrace.o $(addprefix sys/c/,exports.o forward.o ftrace.o parameters.o)
as_module := $(if $(built_in),,-DMODULE)

# A tracer must not trace itself.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# Built for size, its iterators are calls with long names, and it is both slower and larger.
rustflags-y := -Copt-level=2

# Loading takes time for each byte. The recording paths say what they need inlined, and its loops are short.
rustflags-y += -Cllvm-args=-inline-threshold=40 -Cllvm-args=-unroll-runtime=false

# A panic in a module is a kernel BUG, and no sum here is worth that. A test checks that none is left.
# A kernel with KASAN is there to find faults, so it keeps its own setting.
ifndef CONFIG_KASAN
rustflags-y += -Coverflow-checks=n
endif

# What this kernel has of sys/c/abilities.c, for C and for Rust.
abilities := $(obj)/.abilities.h
ccflags-y := -I$(abspath $(obj))
rustflags-y += @$(abspath $(obj))/.abilities.cfg

exports = $$(sed -n 's/^EXPORTED(\(.*\));/\1/p' $< | $(if $(built_in),,grep -owFf - $(objtree)/Module.symvers |) sed 's/^/-DEXPORTS_/')

quiet_cmd_try = TRY     $<
      cmd_try = exports=$(exports); for name in $$(sed -n 's/^$(pound)ifdef TRY_//p' $<); do \
		$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h $(KBUILD_CPPFLAGS) \
		$(KBUILD_CFLAGS) -w $(as_module) -DKBUILD_MODNAME='"boottrace"' $$exports -DTRY_$$name -fsyntax-only $< 2>/dev/null && echo $$name || :; \
	done | sed 's/^/--cfg=HAS_/' >$(@:.h=.cfg); sed 's/--cfg=/$(pound)define /' $(@:.h=.cfg) >$@

$(abilities): $(here)/sys/c/abilities.c FORCE
	$(call if_changed,try)

# The kernel's own bindings lack most of what a tracer needs, so ours are made from the same headers.
# They hold each item that a file in sys/ names as c::ITEM.
export BOOTTRACE_BINDINGS := $(abspath $(obj))/.bindings.rs
bound_items = $(sort $(shell grep -ohwE 'c::\w+' $(here)/sys/*.rs | cut -d: -f3))

# libclang may not know another compiler's flags, and only these change what a header declares.
header_flags = --target=$(shell $(CC) $(CLANG_FLAGS) -dumpmachine) -w -fno-builtin -D__BINDGEN__ $(as_module) \
	$(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h $(ccflags-y) \
	$(filter -D% -std=% -fms-% -fshort-wchar -funsigned-char,$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)) \
	-DKBUILD_MODNAME='"boottrace"'

quiet_cmd_bind = BINDGEN $@
      cmd_bind = $(BINDGEN) $< $(shell grep -v '^$(pound)' $(here)/sys/c/bindgen_parameters) \
	$(addprefix --allowlist-item=,$(bound_items)) -o $@ -- $(header_flags) -Wp,-MMD,$(depfile)

$(obj)/.bindings.rs: $(here)/sys/c/bindings.h $(abilities) FORCE
	$(call if_changed_dep,bind)

$(obj)/rust_boottrace.o: $(obj)/.bindings.rs
targets += .abilities.h .bindings.rs

ifneq ($(if $(CONFIG_RUST),$(RUST_CRATES),none),)
include $(here)/sys/carried/rules.mk
endif

boottrace-y += $(if $(built_in),sys/c/last.o)

$(addprefix $(obj)/,$(boottrace-y)): $(abilities)
