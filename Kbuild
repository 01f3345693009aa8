# SPDX-License-Identifier: GPL-2.0

obj-m := boottrace.o
boottrace-y := rust_boottrace.o $(addprefix sys/c/,exports.o forward.o ftrace.o parameters.o)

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

quiet_cmd_try = TRY     $<
      cmd_try = for name in $$(sed -n 's/^$(pound)ifdef TRY_//p' $<); do \
		$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h $(KBUILD_CPPFLAGS) \
		$(KBUILD_CFLAGS) -w -DMODULE -DKBUILD_MODNAME='"boottrace"' -DTRY_$$name -fsyntax-only $< 2>/dev/null && echo $$name || :; \
	done | sed 's/^/--cfg=HAS_/' >$(@:.h=.cfg); sed 's/--cfg=/$(pound)define /' $(@:.h=.cfg) >$@

$(abilities): $(src)/sys/c/abilities.c FORCE
	$(call if_changed,try)

# The kernel's own bindings lack most of what a tracer needs, so ours are made from the same headers.
# They hold each item that a file in sys/ names as c::ITEM.
export BOOTTRACE_BINDINGS := $(abspath $(obj))/.bindings.rs
bound_items = $(sort $(shell grep -ohwE 'c::\w+' $(src)/sys/*.rs | cut -d: -f3))

# libclang may not know another compiler's flags, and only these change what a header declares.
header_flags = --target=$(shell $(CC) $(CLANG_FLAGS) -dumpmachine) -w -fno-builtin -D__BINDGEN__ -DMODULE \
	$(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h $(ccflags-y) \
	$(filter -D% -std=% -fms-% -fshort-wchar -funsigned-char,$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)) \
	-DKBUILD_MODNAME='"boottrace"'

quiet_cmd_bind = BINDGEN $@
      cmd_bind = $(BINDGEN) $< $(shell grep -v '^$(pound)' $(src)/sys/c/bindgen_parameters) \
	$(addprefix --allowlist-item=,$(bound_items)) -o $@ -- $(header_flags) -Wp,-MMD,$(depfile)

$(obj)/.bindings.rs: $(src)/sys/c/bindings.h $(abilities) FORCE
	$(call if_changed_dep,bind)

$(obj)/rust_boottrace.o: $(obj)/.bindings.rs
targets += .abilities.h .bindings.rs

ifndef CONFIG_RUST
include $(src)/sys/carried/rules.mk
endif

$(addprefix $(obj)/,$(boottrace-y)): $(abilities)
