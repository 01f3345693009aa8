# shellcheck shell=bash
# Makes Debian trees. This is the only part of the set-up that needs root.

install_host_packages() {
	local missing=() package
	command -v dpkg-query >/dev/null ||
		die "the SDK needs a Debian or Ubuntu host." "Elsewhere, build with \`make KDIR=...\` against a kernel with CONFIG_RUST=y."
	for package in mmdebstrap bubblewrap debian-archive-keyring ca-certificates python3; do
		[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	progress "Installing ${missing[*]}"
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# The host's own Debian mirror. On Ubuntu there is none, and mmdebstrap uses its default.
host_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | grep -m1 '^https\?://' || true
}

# bootstrap DIR PACKAGES [MMDEBSTRAP OPTION...]: a Debian tree in DIR, owned by the caller.
bootstrap() {
	local dir=$1 packages=$2 mirror
	shift 2
	[ -z "${BOOTTRACE_IN_SDK:-}" ] || die "a Debian tree cannot be made from inside the SDK." "Run \`scripts/guest-root\` outside it first."
	# Trees are made side by side, and apt refuses to run twice at once.
	(flock 8; install_host_packages) 8>"$CACHE/host-packages.lock"
	mirror=$(host_mirror)
	# Ask for the password here, where the prompt can be seen.
	as_root true
	# shellcheck disable=SC2016
	logged "$dir.log" as_root env "http_proxy=${http_proxy:-}" mmdebstrap --mode=root --variant=apt --format=tar \
		--keyring=/usr/share/keyrings/debian-archive-keyring.gpg --include="${packages//[[:space:]]/,}" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt=force-unsafe-io --customize-hook='rm -f "$1/etc/hostname"' \
		"$@" "$SUITE" "$dir/tree.tar" ${mirror:+"$mirror"} </dev/null ||
		die "could not install Debian $SUITE; the full log is $dir.log." \
			"If it names a missing key, install a newer debian-archive-keyring."
	tar -xf "$dir/tree.tar" -C "$dir" --exclude='./dev/*'
	rm -f "$dir/tree.tar"
}
