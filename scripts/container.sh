#!/bin/sh
# SPDX-License-Identifier: MIT
# container.sh "VARIABLE..." COMMAND...: run a command in the lab container, on this checkout.
#
# The named variables and labgrid's are handed on. This is not in the Python package, since a
# machine that uses the container need not have Python.
set -eu
cd "$(dirname "$0")/.."
variables=$1
shift

fail() {
	echo "Error: $*" >&2
	exit 1
}

find_engine() {
	if [ -n "${ENGINE:-}" ]; then
		command -v "$ENGINE" || fail "ENGINE is $ENGINE, which is not installed."
	else
		command -v podman || command -v docker || fail "this needs Docker or Podman."
	fi
}

require_mountable() {
	case $1 in *:*) fail "$1 cannot be mounted in a container, because of its colon." ;; esac
}

# Sets $path to the real path of $value, and $inside to what that is below /work, if anything.
locate() {
	# shellcheck disable=SC2088 # A shell leaves the tilde in NAME=~/path to the program.
	case $value in "~/"*) value=$HOME/${value#??} ;; esac
	path=$(realpath "$1" -- "$value" 2>/dev/null) || fail "$name is $value, which does not exist."
	checkout=$(pwd -P)
	case $path in "$checkout"/*) inside=/work/${path#"$checkout"/} ;; *) inside= ;; esac
}

engine=$(find_engine)
uid=$(id -u)
gid=$(id -g)
image=futexlab:user-$uid
set -- --volume "futexlab-cache-$uid:/cache" "$image" "$@"

# Whoever the container runs as must be the caller outside, who then owns the results.
if "$engine" --version | grep -qi podman; then
	[ "$uid" = 0 ] || set -- --userns keep-id "$@"
else
	security=$("$engine" info --format '{{.SecurityOptions}}') ||
		fail "$engine cannot reach its daemon."
	case $security in *rootless*) uid=0 gid=0 ;; esac
fi
# Root keeps the engine's default capabilities, since apt needs them to drop its own.
[ "$uid" = 0 ] || set -- --cap-drop ALL "$@"

# labgrid must take the container for the caller, whose places and reservations these are.
export LG_HOSTNAME="${LG_HOSTNAME:-$(uname -n)}"
export LG_USERNAME="${LG_USERNAME:-${LOGNAME:-${USER:-$(id -un)}}}"
for name in $(printenv | grep -o '^LG_[A-Za-z0-9_]*'); do
	# By name alone, since a value may be a password.
	[ "$name" = LG_ENV ] || set -- --env "$name" "$@"
done

for name in $variables LG_ENV; do
	value=$(printenv "$name") || continue
	[ -n "$value" ] || continue
	case $name in
	JUNIT)
		locate -m
		[ -n "$inside" ] || fail "JUNIT is $value, but the container writes only to the checkout."
		value=$inside
		;;
	BUILDROOT | BUILDROOT_CONFIG | IMAGE | KERNEL_SRC | LG_ENV | PATCH | SSH_KEY | WITH)
		locate -e
		if [ "$name" = LG_ENV ] && [ -n "$inside" ]; then
			# It may name files beside it.
			value=$inside
		else
			require_mountable "$path"
			value=/mnt/$name/${path##*/}
			set -- --volume "$path:$value:ro" "$@"
		fi
		;;
	esac
	set -- --env "$name=$value" "$@"
done

require_mountable "$PWD"
set -f
# shellcheck disable=SC2086 # These are several words.
set -- ${ENGINE_ARGS:-} "$@"
[ ! -t 0 ] || [ ! -t 1 ] || set -- --tty "$@"

"$engine" build --build-arg "UID=$uid" --build-arg "GID=$gid" --tag "$image" . >&2
# With SELinux, the alternative to label=disable is to relabel the user's files.
exec "$engine" run --rm --interactive --user "$uid:$gid" --volume "$PWD:/work" \
	--security-opt no-new-privileges --security-opt label=disable "$@"
