# shellcheck shell=bash disable=SC2034
# Settings and helpers that the set-up scripts share.

SUITE=trixie
# The one place that names kernel series. The newest point release of each is found at set-up.
SERIES=${SERIES:-6.12}
# The oldest that the module builds for, and the release of Debian that has it.
OLDEST_SERIES=6.1 OLDEST_SUITE=bookworm
# The oldest whose own Rust crates will do, and the one whose crates a module carries otherwise.
OLDEST_CRATES=7.2 CRATES_SERIES=7.3
# What guests run. FLAVOUR is one of Debian's, or `debug`.
case ${ARCH:-} in
arm64) DEBIAN_ARCH=arm64 MACHINE=aarch64 FLAVOUR=${FLAVOUR:-arm64} ;;
*) DEBIAN_ARCH=amd64 MACHINE=x86_64 FLAVOUR=${FLAVOUR:-cloud-amd64} ;;
esac

# A step that fails inside $(...) must stop its script too.
shopt -s inherit_errexit

CHECKOUT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/boottrace

progress() { printf '==> %s\n' "$*" >&2; }

die() {
	printf 'boottrace: %s\n' "$1" >&2
	shift
	[ $# -eq 0 ] || printf '  %s\n' "$@" >&2
	exit 2
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "\`$1\` needs root, and sudo is not installed." "Install sudo, or run this once as root."
	fi
}

# The SDK comes without package lists, and apt refuses a second update while one runs.
update_package_lists() { flock /var/lib/apt apt-get update -qq; }

# package_list NAME: the packages in scripts/packages/NAME, on one line.
package_list() { sed 's/#.*//' "$CHECKOUT/scripts/packages/$1" | xargs; }

# is_since OLDEST SERIES: whether the second is at least the first.
is_since() { printf '%s\n' "$1" "$2" | sort -CV; }

# sources_in PATH...: the files there that no build has made, one to a line.
sources_in() {
	find -L "$@" -name .git -prune -o -type f ! -name '*.o' ! -name '*.ko' ! -name '.*' ! -name '*.mod*' \
		! -name Module.symvers ! -name modules.order -print | sort
}

# The module's own, from the top of the checkout.
module_files() { sources_in Kbuild ./*.rs sys record store sources ktrace output control; }

# fingerprint TEXT...: a short name that changes when the text does.
fingerprint() { printf '%s\n' "$@" | sha256sum | cut -c1-10; }

# cached DIR COMMAND...: unless DIR is complete, have COMMAND fill it.
# An interrupted run starts again, and concurrent runs wait for the first.
cached() {
	local dir=$1
	shift
	[ ! -e "$dir/.complete" ] || return 0
	mkdir -p "$(dirname "$dir")"
	(
		flock 9
		[ ! -e "$dir/.complete" ] || exit 0
		rm -rf "$dir"
		mkdir "$dir"
		"$@" >&2
		touch "$dir/.complete"
	) 9>"$dir.lock"
}

# logged FILE COMMAND...: run COMMAND with a dot every few seconds, and show its output only if it fails.
logged() {
	local log=$1 status=0 ticker
	shift
	while sleep 5; do printf .; done >&2 9>&- &
	ticker=$!
	"$@" >"$log" 2>&1 || status=$?
	kill "$ticker"
	echo >&2
	[ "$status" -eq 0 ] || tail -n 30 "$log" >&2
	return "$status"
}
