#!/bin/sh
# SPDX-License-Identifier: MIT
# setup.sh [EXTRA]: install the checkout into .venv, with one of pyproject.toml's extras.
# This is the only set-up that cannot be done in Python, since Python may be what is missing.
set -eu
cd "$(dirname "$0")/.."
extra=${1:-}

fail() {
	echo "Error: $*" >&2
	exit 1
}

uses_apt() {
	command -v apt-get >/dev/null && dpkg-query --show dpkg >/dev/null 2>&1
}

no_python() {
	fail "python3 is missing: futexlab needs Python 3.11 or later, with venv." \
		"\`make docker-eval\` runs in a container that has all it needs: see docs/container.md."
}

find_python() {
	for candidate in python3 /usr/bin/python3; do
		if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' \
			2>/dev/null; then
			python=$candidate
			return
		fi
	done
	return 1
}

install_python() {
	uses_apt || no_python
	by_hand="As root, run: apt-get update && apt-get install python3-venv"
	[ -z "${FUTEXLAB_NO_INSTALL:-}" ] ||
		fail "python3-venv is missing, and FUTEXLAB_NO_INSTALL is set. $by_hand"
	set -- env DEBIAN_FRONTEND=noninteractive apt-get -q
	if [ "$(id -u)" != 0 ]; then
		command -v sudo >/dev/null ||
			fail "no permission to install packages, and there is no sudo. $by_hand"
		set -- sudo "$@"
	fi
	echo "This Debian package is missing and will now be installed: python3-venv" >&2
	"$@" update || true
	"$@" install --yes --no-install-recommends python3-venv ca-certificates ||
		fail "python3-venv could not be installed. $by_hand"
}

# Where nothing can be installed, the user learns what is missing before pip takes its time.
if [ "${FUTEXLAB_GOAL:-}" = eval ] && ! uses_apt; then
	find_python || no_python
	PYTHONPATH=$PWD "$python" scripts/check_host.py
fi

# A virtual environment does not survive a move, or the loss of its interpreter.
if [ "$(cat .venv/.home 2>/dev/null)" != "$PWD" ] || [ ! -x .venv/bin/python ]; then
	find_python || install_python
	find_python || no_python
	"$python" -m venv --clear .venv
	echo "$PWD" >.venv/.home
fi

stamp=.venv/.installed-${extra:-base}
if ! cmp -s pyproject.toml "$stamp"; then
	echo "Installing futexlab and its Python dependencies into .venv ..." >&2
	.venv/bin/python -m pip install --disable-pip-version-check --progress-bar off \
		--editable ".${extra:+[$extra]}" >.venv/install.log 2>&1 || {
		tail -n 20 .venv/install.log >&2
		fail "pip failed. Its whole output is in .venv/install.log"
	}
	cp pyproject.toml "$stamp"
	cp pyproject.toml .venv/.installed-base
fi

if [ "$extra" = dev ]; then
	.venv/bin/python scripts/install_packages.py scripts/test-packages.txt
fi
