# SPDX-License-Identifier: GPL-2.0
# Has rustc make code that fits the kernel's own. An older kernel's Makefile does not say how.

rustc_minor := $(shell $(RUSTC) --version | cut -d. -f2)
rustc_since = $(shell [ $(rustc_minor) -ge $1 ] && echo y)
rust_library := $(or $(RUST_LIB_SRC),$(shell $(RUSTC) --print sysroot)/lib/rustlib/src/rust/library)
rustc_features := $(if $(call rustc_since,88),RUSTC_HAS_SPAN_FILE) $(if $(call rustc_since,89),RUSTC_HAS_FILE_WITH_NUL) \
	$(if $(call rustc_since,91),RUSTC_HAS_FILE_AS_C_STR)

# Each needs types or layouts that agree between two compilers, and none has been tried.
unmatched := $(strip $(foreach option,CFI CFI_CLANG RANDSTRUCT CPU_BIG_ENDIAN ARM64_BTI_KERNEL,$(if $(CONFIG_$(option)),CONFIG_$(option))))
ifneq ($(unmatched),)
$(error boottrace cannot match the code of a kernel that has $(unmatched) unless it has CONFIG_RUST and the build has its Rust metadata and its rustc)
endif

target_flags = --target=$(target) $(if $(CONFIG_FRAME_POINTER),-Cforce-frame-pointers=y) -Cforce-unwind-tables=n

ifdef CONFIG_X86_64
target := $(out)/target.json
# These options were renamed in Linux 6.9.
target_configuration = { sed -E '/^CONFIG_RUSTC_VERSION=/d; s/^CONFIG_(RETPOLINE|SLS)=/CONFIG_MITIGATION_\1=/' \
	$(objtree)/include/config/auto.conf; echo CONFIG_RUSTC_VERSION=$$((100000 + 100 * $(rustc_minor))); }
target_flags += -Cno-redzone=y -Ccode-model=kernel -Ctarget-cpu=x86-64 -Ztune-cpu=generic
# The target's own soft-float is not enough: without these the build is clean, and copies of vectors are wrong.
target_flags += -Ctarget-feature=-sse,-sse2,-sse3,-ssse3,-sse4.1,-sse4.2,-avx,-avx2
target_flags += $(if $(call rustc_since,93),-Cjump-tables=n,-Zno-jump-tables) $(if $(CONFIG_X86_KERNEL_IBT),-Zcf-protection=branch)
ifneq ($(CONFIG_MITIGATION_RETPOLINE)$(CONFIG_RETPOLINE),)
target_flags += $(if $(call rustc_since,91),-Zindirect-branch-cs-prefix,-Zllvm_module_flag=indirect_branch_cs_prefix:u32:1:override)
endif
ifneq ($(CONFIG_MITIGATION_RETHUNK)$(CONFIG_RETHUNK),)
target_flags += -Zfunction-return=thunk-extern
endif
ifdef CONFIG_CALL_PADDING
target_flags += -Zpatchable-function-entry=$(CONFIG_FUNCTION_PADDING_BYTES),$(CONFIG_FUNCTION_PADDING_BYTES)
endif

else ifdef CONFIG_ARM64
target := aarch64-unknown-none-softfloat
target_flags += -Zfixed-x18 $(if $(CONFIG_ARM64_PTR_AUTH_KERNEL),-Zbranch-protection=pac-ret)
target_flags += $(if $(CONFIG_SHADOW_CALL_STACK),-Zsanitizer=shadow-call-stack)

else
$(error without the kernel's own Rust, boottrace can be built only for x86-64 and arm64)
endif
