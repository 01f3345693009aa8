# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build

# Runs Kbuild in KDIR or, if that lacks the Rust metadata, in a cached tree that has it.
KBUILD = kdir=$$(scripts/rust-kdir "$(KDIR)") && $(MAKE) -C "$$kdir" M="$(CURDIR)" $$(scripts/kbuild-variables "$$kdir")

.PHONY: modules modules_install clean command stock demo test test-branches lint format bench help

modules: ## build boottrace.ko for the running kernel, or for KDIR=
	+@$(KBUILD) modules

modules_install: ## install boottrace.ko
	+@$(KBUILD) modules_install

clean: ## remove what was built in the checkout
	rm -rf build Module.symvers modules.order
	find . sys -maxdepth 1 \( -name '*.o' -o -name '*.ko' -o -name '*.mod*' -o -name '*.rmeta' -o -name '.*.cmd' \) -delete

stock: ## build boottrace.ko for Debian's kernel, with no toolchain on this machine
	@echo "$$(scripts/stock-module)/boottrace.ko"

command: ## build the boottrace command, statically linked
	@scripts/build-command

demo: ## trace a boot and a reboot of Debian under QEMU
	@scripts/demo

test: ## run the host tests and the VM tests; TESTS= picks VM tests by name
	@tests/run $(if $(TESTS),-k "$(TESTS)")

test-branches: ## prove the hardware path of `boottrace branches` on QEMU's POWER10; not in CI
	@SDK=power scripts/sdk tests/branches/run

lint: ## run the linters
	@scripts/sdk scripts/lint

format: ## format the Rust code
	@scripts/sdk scripts/lint --format

bench: ## measure the cost of tracing, beside its peers; BENCH= picks rows
	@scripts/guest-root >/dev/null
	@scripts/sdk python3 -B tests/bench/bench.py $(BENCH)

help: ## list the targets
	@sed -n 's/^\([a-z_-]*\):.*## /\1\t/p' Makefile | expand -t 18
