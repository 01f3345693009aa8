# SPDX-License-Identifier: GPL-2.0
# Builds the module's Rust without the kernel's own. `core` and the crates in RUST_CRATES are compiled against the
# target's headers, and the linker keeps only what the module uses of them.

ifndef RUST_CRATES
$(error This kernel has no Rust, so run make in boottrace's own directory, or set RUST_CRATES=$$(scripts/rust-crates))
endif
crates := $(RUST_CRATES)/rust
out := $(abspath $(obj))/.carried
include $(here)/sys/carried/target.mk

export RUSTC_BOOTSTRAP := 1
# The `bindings` crate reads its text from below this.
export OBJTREE := $(out)

carried_flags = $(target_flags) -Cpanic=abort -Ccodegen-units=1 -Csymbol-mangling-version=v0 -Crelocation-model=static \
	-Zfunction-sections=n -Zunstable-options --sysroot=/dev/null --cap-lints=allow -L$(out) -L$(out)/host @$(out)/cfg \
	$(rustflags-y) -Cdebug-assertions=n
externs = $(addprefix --extern ,$1)
features = $(foreach feature,$1,--cfg 'feature="$(feature)"')
announce = @$(kecho) '  RUSTC   $(@F)'

# The kernel's configuration, with what Kconfig would have found out about this rustc. All else is made again when it
# changes, so it also has a sum of the other inputs.
inputs = $(shell { $(RUSTC) --version; echo $(crates) $(carried_flags); } | cksum | cut -d' ' -f1)
filechk_cfg = grep -v CONFIG_RUST $<; printf -- '--cfg=CONFIG_%s\n' RUST $(rustc_features); echo --cfg=inputs_$(inputs)

$(out)/cfg: $(objtree)/include/generated/rustc_cfg $(abilities) FORCE
	@mkdir -p $(out)/host $(out)/rust/bindings
	$(call filechk,cfg)

# Programs that run during the build.

host = $(RUSTC) --cap-lints=allow -L$(out)/host --out-dir $(out)/host
host_library = $(host) --crate-type rlib --crate-name $(@F:lib%.rlib=%)
host_macros = $(host) --edition=2021 --crate-type proc-macro --crate-name $(@F:lib%.so=%) \
	$(call externs,proc_macro proc_macro2 quote syn) $(addprefix --cfg CONFIG_,$(rustc_features))

$(out)/host/libproc_macro2.rlib: $(out)/cfg
	$(announce)
	@$(host_library) --edition=2021 $(call features,proc-macro) --cfg wrap_proc_macro $(crates)/proc-macro2/lib.rs \
		$(if $(call rustc_since,88),--cfg proc_macro_span_file --cfg proc_macro_span_location)
$(out)/host/libquote.rlib: $(out)/host/libproc_macro2.rlib
	@$(host_library) --edition=2018 $(call features,proc-macro) --extern proc_macro2 $(crates)/quote/lib.rs
$(out)/host/libsyn.rlib: $(out)/host/libquote.rlib
	@$(host_library) --edition=2021 $(call externs,proc_macro2 quote) $(crates)/syn/lib.rs \
		$(call features,clone-impls derive full parsing printing proc-macro visit visit-mut)
$(out)/host/libmacros.so: $(out)/host/libsyn.rlib
	@$(host_macros) $(crates)/macros/lib.rs
$(out)/host/libpin_init_internal.so: $(out)/host/libsyn.rlib
	@$(host_macros) --cfg kernel --cfg USE_RUSTC_FEATURES $(crates)/pin-init/internal/src/lib.rs

$(out)/target.json: $(out)/cfg
	@$(host) --edition=2021 $(RUST_CRATES)/scripts/generate_rust_target.rs
	@$(target_configuration) | $(out)/host/generate_rust_target >$@

# The bindings.

carried_bindgen = @$(kecho) '  BINDGEN $(@F)'; $(BINDGEN) $< --rust-target 1.85 --use-core --with-derive-default \
	--ctypes-prefix ffi --no-layout-tests --no-debug '.*' --enable-function-attribute-detection --formatter none -o $@
carried_c_flags = $(header_flags) -I$(crates) -Wno-error=implicit-function-declaration
generated := $(out)/rust/bindings/bindings_generated.rs
generated_helpers := $(out)/rust/bindings/bindings_helpers_generated.rs

# bindgen takes an enum for signed if it is declared before it is defined, as Linux 6.1's hrtimer_restart is.
$(generated): $(here)/sys/carried/bindings.h $(out)/cfg
	$(carried_bindgen) $(shell grep -Ev '^$(pound)|cfi_encoding' $(crates)/bindgen_parameters) \
		--blocklist-function '_printk|hrtimer_setup|.*realloc_node_align' -- $(carried_c_flags)
	@sed -Ei 's/CARRIED_//g; s/(struct hrtimer_restart[^;]*)i32/\1u32/' $@
$(generated_helpers): $(here)/sys/carried/helpers.c $(out)/cfg
	$(carried_bindgen) --blocklist-type '.*' --allowlist-var '' --allowlist-function 'rust_helper_.*' -- $(carried_c_flags)
	@sed -Ei 's/pub fn rust_helper_(\w+)/$(pound)[link_name = "rust_helper_\1"] pub fn \1/g' $@

# The crates.

library = $(RUSTC) $(carried_flags) --crate-type rlib --crate-name $(@F:lib%.rlib=%) --out-dir $(out)

$(out)/libcore.rlib: $(out)/cfg $(filter %.json,$(target))
	$(announce)
	@$(library) --edition=$(if $(call rustc_since,87),2024,2021) --cfg no_fp_fmt_parse $(rust_library)/core/src/lib.rs
$(out)/libcompiler_builtins.rlib: $(out)/libcore.rlib
	@$(library) --edition=2021 $(crates)/compiler_builtins.rs
$(out)/libffi.rlib $(out)/libbuild_error.rlib: $(out)/lib%.rlib: $(out)/libcompiler_builtins.rlib
	@$(library) --edition=2021 $(crates)/$*.rs
$(out)/libpin_init.rlib: $(out)/libcompiler_builtins.rlib $(out)/host/libmacros.so $(out)/host/libpin_init_internal.so
	@$(library) --edition=2021 --cfg kernel --cfg USE_RUSTC_FEATURES $(call externs,pin_init_internal macros) \
		$(crates)/pin-init/src/lib.rs
$(out)/libbindings.rlib: $(out)/libffi.rlib $(out)/libpin_init.rlib $(generated) $(generated_helpers)
	$(announce)
	@$(library) --edition=2021 $(call externs,ffi pin_init) $(crates)/bindings/lib.rs
$(out)/libkernel.rlib: $(out)/libbindings.rlib $(out)/libbuild_error.rlib
	$(announce)
	@$(library) --edition=2021 $(call externs,bindings build_error ffi macros pin_init) $(crates)/kernel/lib.rs

# The module. It is linked as an archive, since a newer rustc leaves `core` out of a plain object.

quiet_cmd_carried = RUSTC $(quiet_modtag) $@
      cmd_carried = RUST_MODFILE=boottrace $(RUSTC) $(carried_flags) --edition=2021 $(if $(built_in),,--cfg MODULE) -Clto=fat \
	-Zcrate-attr=no_std -Zcrate-attr='feature(arbitrary_self_types,generic_arg_infer,used_with_arg)' \
	$(call externs,kernel pin_init) --crate-type staticlib --out-dir $(out) --emit=link=$(out)/all.a,dep-info=$(depfile) $<; \
	sed -i '/^$(pound)/d' $(depfile); $(LD) $(KBUILD_LDFLAGS) -r -u $(if $(built_in),bt_start_built_in,init_module) -o $@ $(out)/all.a $(cmd_objtool)

$(obj)/rust_boottrace.o: $(here)/rust_boottrace.rs $(out)/libkernel.rlib FORCE
	$(call if_changed_dep,carried)

boottrace-y += sys/carried/helpers.o
CFLAGS_sys/carried/helpers.o := -I$(crates) -Wno-missing-prototypes -Wno-missing-declarations
