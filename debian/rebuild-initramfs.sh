# shellcheck shell=sh
# The trigger rebuilds only the newest kernel's initramfs, so the others are rebuilt here.
rebuild_initramfs() {
	dpkg-trigger --no-await update-initramfs
	for release in $(linux-version list | linux-version sort | sed '$d'); do
		[ -e "/boot/initrd.img-$release" ] || continue
		if command -v update-initramfs >/dev/null; then
			update-initramfs -u -k "$release"
		elif command -v dracut >/dev/null; then
			dracut --quiet --force "/boot/initrd.img-$release" "$release"
		fi || echo "boottrace: could not rebuild the initramfs of Linux $release" >&2
	done
}
