#!/bin/sh
# shellcheck shell=dash
# SPDX-License-Identifier: MIT
# What every script on the board begins with. $LEASE_ID says who is asking.
# shellcheck disable=SC2034 # The scripts use the variables.

export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
# One line: the holder's ID, the lease's length in seconds, and a text about the holder.
LEASE=/etc/futexlab/lease
WORK=/tmp/futexlab
# The variables that tuning leaves for the plans of this boot.
TUNED=/tmp/futexlab.tuned

# Exit statuses that the controller tells apart.
LEASED=71 UNLEASED=72 SPOILED=73 UNFIT=74 NOT_YET=75 MORE=76

fail() {
	echo "$1" >&2
	exit "${2-1}"
}

# Sets $value to a file's first line, without starting a process.
get() {
	value=
	read -r value 2>/dev/null <"$1" || [ -n "$value" ]
}

# Boards have no calendar, so a lease is timed from the boot.
clock() {
	get /proc/uptime
	now=${value%%.*}
}

renew() {
	clock
	echo "$now" >"$LEASE.new.$$" && mv "$LEASE.new.$$" "$LEASE.renewed"
}

read_lease() {
	holder='' length=0 about=''
	read -r holder length about 2>/dev/null <"$LEASE"
}

measuring() {
	get "$WORK/busy.pid" && kill -0 "$value" 2>/dev/null
}

# Any login disturbs a measurement, so its results say that there was one.
note_login() {
	! measuring || echo >>"$WORK/logins"
}

require_lease() {
	note_login
	read_lease
	[ -n "$holder" ] || fail "it has rebooted, or was never leased" "$UNLEASED"
	[ "$holder" = "$LEASE_ID" ] || fail "it is leased to $about" "$LEASED"
	renew
}

# Ends the plan that is running or paused. Asked politely, the runner takes its job with it.
forget_plan() {
	signal=KILL
	measuring && kill "$value" && signal=TERM
	get "$WORK/session" && kill "-$signal" "-$value" 2>/dev/null
	rm -rf "$WORK"
}

# The runner turns off the fair server and RT throttling, picks the governor, reads all that back,
# and gives up if the kernel has ever warned.
run_empty_plan() {
	printf 'futexlab-plan\t1\nend\n' | fl-runner --dedicated /proc/self/fd/0 /dev/null 2>&1
}
