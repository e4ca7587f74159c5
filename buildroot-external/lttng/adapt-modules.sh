#!/bin/sh
# SPDX-License-Identifier: MIT
# adapt-modules.sh LTTNG_MODULES_DIR LINUX_DIR: fits lttng-modules to our kernel.
#
# These are no patches, since what is needed depends on the kernel's patch level, and Buildroot's
# point releases bring other versions of lttng-modules. Running this twice changes nothing.
set -eu

ours="$(dirname "$(realpath "$0")")/../../images/lttng"
events="$1/include/instrumentation/events"
probes="$1/src/probes"
metadata="$1/src/metadata-ctf-1-8.c"

# Linux 6.12.91 gave hrtimer_start a third argument, which lttng-modules knows from 2.14.6 on.
if grep -q was_armed "$2/include/trace/events/timer.h" && ! grep -q was_armed "$events/timer.h"; then
	sed -i '/(hrtimer_start,/,/^)/ {
		/TP_PROTO/ s/ mode)/ mode, bool was_armed)/
		/TP_ARGS/ s/ mode)/ mode, was_armed)/
	}' "$events/timer.h"
fi

# lttng-tools 2.14.0 stores a trace's metadata as plain text, which Babeltrace reads only if it
# begins with this comment. Later ones add it themselves, and a second does no harm.
sed -i 's|^\(\t*"\)\(typealias .* := uint8_t;\)|\1/* CTF 1.8 */\\n\2|' "$metadata"

# Without a real-time clock, the date's offset from the time since boot is zero. It can be measured
# as a few nanoseconds less, and Babeltrace 2.0 refuses a negative one.
sed -i 's|(long long) \(measure_clock_offset()\)|max_t(long long, \1, 0)|' "$metadata"

# LTTng sees only the tracepoints that a probe describes.
cp "$ours/rtfutex.h" "$events/"
cp "$ours/lttng-probe-rtfutex.c" "$probes/"
grep -q lttng-probe-rtfutex "$probes/Kbuild" ||
	printf '\nobj-m += lttng-probe-rtfutex.o\n' >>"$probes/Kbuild"
