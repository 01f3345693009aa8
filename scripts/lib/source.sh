# shellcheck shell=bash

# debian_source SERIES: unpacks Debian's source of that kernel, and prints its path.
debian_source() {
	local tree=$CACHE/source-$1
	cached "$tree" unpack_source "$1" "$tree"
	echo "$tree/linux"
}

unpack_source() {
	local tarball
	cd "$2" || exit
	tarball=$(debian_tarball "$(newest_source "$1")")
	mkdir linux
	tar -xf "$tarball" -C linux --strip-components=1
	rm -rf package
}

# newest_source SERIES: the version of Debian's package of that source, the installed one if there is one.
newest_source() {
	local version
	[ -z "${BOOTTRACE_IN_SDK:-}" ] || update_package_lists
	version=$(dpkg-query -Wf '${Version}' "linux-source-$1" 2>/dev/null) || true
	version=${version:-$(apt-cache show --no-all-versions "linux-source-$1" 2>/dev/null | sed -n 's/^Version: //p')} || true
	[ -n "$version" ] || die "no package of the source of Linux $1 was found." \
		"On Debian 13 it is in $SUITE-backports. Elsewhere, name a tree or a tarball of it with KERNEL_SOURCE=."
	echo "$version"
}

# debian_tarball VERSION: prints the path of that source's tarball. Unless it is installed, it goes in ./package.
debian_tarball() {
	local version=$1 package root=
	package=linux-source-$(grep -oE '^[0-9]+\.[0-9]+' <<<"$version")
	if [ "$(dpkg-query -Wf '${Version}' "$package" 2>/dev/null)" != "$version" ]; then
		[ -z "${BOOTTRACE_IN_SDK:-}" ] || update_package_lists
		apt-get download -qq -o APT::Sandbox::User=root "$package=$version" >&2 ||
			die "could not fetch $package $version." \
				"Run \`apt update\`. If the archive has dropped that version, upgrade the kernel or name its source with KERNEL_SOURCE=."
		dpkg-deb -x ./*.deb package
		rm ./*.deb
		root=$PWD/package
	fi
	echo "$root/usr/src/$package.tar.xz"
}
