#!/bin/sh
# SPDX-License-Identifier: MIT
# `make quick`: the linters and the tests that need no tree of Linux, side by side.
set -u
cd "$(dirname "$0")/.." || exit
log=$(mktemp) || exit
trap 'rm -f "$log"' EXIT

.venv/bin/python scripts/lint.py python layers shell ansible spdx >"$log" 2>&1 &
linters=$!
# A background job ignores Ctrl-C.
trap 'kill "$linters" 2>/dev/null; exit 130' INT TERM

status=0
.venv/bin/python -m pytest -m 'not board' --numprocesses=auto || status=1
wait "$linters" || status=1
cat "$log"
exit "$status"
