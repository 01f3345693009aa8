#!/bin/bash
# The dracut module that loads boottrace.ko before udev starts.
# shellcheck disable=SC2154 # dracut sets these variables.

check() {
	modinfo -k "$kernel" -b "${dracutsysrootdir:-/}" boottrace >/dev/null 2>&1 && return 0
	dwarn "boottrace: there is no module for Linux $kernel, so its boots will not be traced"
	return 1
}

installkernel() {
	hostonly='' instmods boottrace
}

install() {
	inst_multiple -o '/etc/modprobe.d/boottrace*.conf'
	if dracut_module_included systemd; then
		inst_script "$moddir/boottrace-load.sh" /usr/libexec/boottrace-load
		inst_simple "$moddir/boottrace-load.service" "$systemdsystemunitdir/boottrace-load.service"
		mkdir -p "$initdir$systemdsystemunitdir/sysinit.target.wants"
		ln -s ../boottrace-load.service "$initdir$systemdsystemunitdir/sysinit.target.wants"
	else
		inst_hook cmdline 00 "$moddir/boottrace-load.sh"
	fi
}
