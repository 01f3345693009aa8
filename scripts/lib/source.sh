# shellcheck shell=bash

# debian_source VERSION: unpacks the kernel source of that package version, once for all flavours, and prints its path.
debian_source() {
	local tree=$CACHE/source-$1
	cached "$tree" unpack_source "$1" "$tree"
	echo "$tree/linux"
}

unpack_source() {
	local version=$1 package root=/
	package=linux-source-$(grep -oE '^[0-9]+\.[0-9]+' <<<"$version")
	cd "$2" || exit
	if [ "$(dpkg-query -Wf '${Version}' "$package" 2>/dev/null)" != "$version" ]; then
		[ -z "${BOOTTRACE_IN_SDK:-}" ] || update_package_lists
		apt-get download -qq -o APT::Sandbox::User=root "$package=$version" ||
			die "could not fetch $package $version, the source of this kernel." \
				"Run \`apt update\`. If the archive has dropped that version, upgrade the kernel or name its source with KERNEL_SOURCE=."
		dpkg-deb -x ./*.deb package
		root=package
	fi
	mkdir linux
	tar -xf "$root/usr/src/$package.tar.xz" -C linux --strip-components=1
	rm -rf package ./*.deb
}
