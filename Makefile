# SPDX-License-Identifier: GPL-2.0

# Without KDIR, a build for another architecture is for Debian's kernel, and is made in the SDK.
ifeq ($(origin KDIR) $(ARCH) $(shell uname -m),undefined arm64 x86_64)
FOR_DEBIAN := yes
endif
KDIR ?= /lib/modules/$(shell uname -r)/build

KBUILD = variables=$$(scripts/kbuild-variables "$(KDIR)") && $(MAKE) -C "$(KDIR)" M="$(CURDIR)" $$variables

PICKED = $(if $(TESTS),-k "$(TESTS)")

.PHONY: modules modules_install install uninstall deb clean stock command demo lint format bench help
.PHONY: test test-host test-all test-slow test-busybox test-debug test-arm64 test-packages test-branches stress fuzz traces

modules: ## build boottrace.ko for the running kernel, for KDIR=, or with ARCH=arm64 for Debian's
ifdef FOR_DEBIAN
	@built=$$(scripts/stock-module) && cp -v "$$built/boottrace.ko" .
else
	+@$(KBUILD) modules
endif

modules_install: ## install boottrace.ko alone, as Kbuild does
	+@$(KBUILD) modules_install

install: ## install the command, its units and hooks, and boottrace.ko if it is built; DESTDIR=, PREFIX=
	@scripts/install

uninstall: ## undo install; saved traces stay
	@scripts/install --remove

deb: ## build Debian packages in build/deb
	@scripts/deb

clean: ## remove what was built in the checkout
	rm -rf build .carried .abilities* Module.symvers modules.order
	find . sys/c sys/carried -maxdepth 1 \( -name .bindings.rs -o -name '*.o' -o -name '*.ko' -o -name '*.mod*' -o -name '*.rmeta' -o -name '.*.cmd' \) -delete

stock: ## build boottrace.ko for Debian's kernel, with no toolchain on this machine
	@built=$$(scripts/stock-module) && echo "$$built/boottrace.ko"

command: ## build the boottrace command, statically linked
	@scripts/build-command

demo: ## trace a boot and a reboot of Debian under QEMU
	@scripts/demo

test: ## run test-host, then the VM tests; TESTS= picks VM tests by name, SERIES= and FLAVOUR= the kernel
	@tests/run all $(PICKED)

test-host: ## run every test that needs no guest
	@tests/run host

test-all: ## run test and test-slow, then the other kernels, arm64, packages, stress and fuzz; PARTS= picks some
	@tests/run-all $(PARTS)

test-slow: ## run the largest boots and shutdowns, and the tests of the appliance
	@tests/run slow $(PICKED)

test-busybox: ## run only the tests that use the busybox guest
	@tests/run busybox $(PICKED)

test-debug: ## run those on a kernel with KASAN, lockdep, kmemleak and CFI
	@FLAVOUR=debug tests/run busybox $(PICKED)

test-arm64: ## run those on Debian's arm64 kernel
	@ARCH=arm64 tests/run busybox $(PICKED)

test-packages: ## install the packages in clean guests, and build through DKMS
	@tests/run packages $(PICKED)

stress: ## write 100 million records on 4 CPUs against every other operation; SEED=, RECORDS=
	@scripts/sdk python3 -B tests/vm/stress.py $(if $(SEED),--seed $(SEED)) $(if $(RECORDS),--records $(RECORDS))

fuzz: ## fuzz each parser for FUZZ_SECONDS=60; TARGETS= picks parsers
	@scripts/sdk tests/fuzz/run $(TARGETS)

test-branches: ## prove the hardware path of `boottrace branches` on QEMU's POWER10; not in CI
	@SDK=power scripts/sdk tests/branches/run

traces: ## record again the boots that the command's tests read; INTO= another directory, BOOTS=5 a side
	@scripts/guest-root >/dev/null
	@scripts/sdk python3 -B tests/bench/record_traces.py $(if $(BOOTS),--boots $(BOOTS)) $(INTO)

lint: ## run the linters
	@scripts/sdk scripts/lint
	@SDK=viewers scripts/sdk scripts/page-tools lint

format: ## format the Rust code
	@scripts/sdk scripts/lint --format

bench: ## measure the cost of tracing, beside its peers; BENCH= picks rows
ifneq ($(filter chart,$(or $(BENCH),chart)),)
	@scripts/build-command >/dev/null
	@SDK=viewers scripts/sdk python3 -B tests/viewers/bench.py
endif
ifneq ($(BENCH),chart)
	@scripts/guest-root >/dev/null
	@scripts/guest-root appliance >/dev/null
	@scripts/sdk python3 -B tests/bench/bench.py $(filter-out chart,$(BENCH))
endif

help: ## list the targets
	@sed -n 's/^\([a-z0-9_-]*\):.*## /\1\t/p' Makefile | expand -t 18
