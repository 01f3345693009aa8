# shellcheck shell=sh
# GRUB can be installed without being the loader, and it cannot be configured in a container.
update_grub() {
	if command -v update-grub >/dev/null && [ -e /boot/grub/grub.cfg ]; then
		update-grub || echo "boottrace: update-grub failed, so the kernel's command line is as it was" >&2
	fi
}
