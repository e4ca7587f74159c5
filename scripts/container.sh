#!/bin/sh
# SPDX-License-Identifier: MIT
# container.sh "VARIABLE..." COMMAND...: run a command in the lab container, on this checkout.
#
# The named variables are handed on. This is not in the Python package, since a machine that uses
# the container need not have Python.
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

for name in $variables; do
	value=$(printenv "$name") || continue
	[ -n "$value" ] || continue
	case $name in
	BUILDROOT | BUILDROOT_CONFIG | IMAGE | KERNEL_SRC | SSH_KEY | WITH)
		# shellcheck disable=SC2088 # A shell leaves the tilde in NAME=~/path to the program.
		case $value in "~/"*) value=$HOME/${value#??} ;; esac
		path=$(realpath -e -- "$value" 2>/dev/null) || fail "$name is $value, which does not exist."
		require_mountable "$path"
		value=/mnt/$name/${path##*/}
		set -- --volume "$path:$value:ro" "$@"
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
