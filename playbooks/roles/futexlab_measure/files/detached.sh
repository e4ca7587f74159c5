#!/bin/sh
# shellcheck shell=dash
# SPDX-License-Identifier: MIT
# detached.sh run|between_jobs: the part of a measurement that needs no connection.

WORK=/tmp/futexlab
cd "$WORK" || exit

# Temperature, throttling and clock, where the board offers them.
conditions() {
	for file in /sys/class/thermal/thermal_zone*/temp /sys/class/thermal/cooling_device*/cur_state \
		/sys/class/thermal/cooling_device*/stats/total_trans /sys/class/hwmon/hwmon*/in0_lcrit_alarm \
		/sys/class/hwmon/hwmon*/temp1_input /sys/devices/system/cpu/cpu*/thermal_throttle/*_throttle_count \
		/sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq /sys/devices/system/cpu/cpufreq/policy*/scaling_max_freq; do
		read -r value 2>/dev/null <"$file" || continue
		folder=${file%/*}
		kind=
		read -r kind 2>/dev/null <"${folder%/stats}/type"
		echo "$file $value $kind"
	done >>conditions
}

# rest STATE: wakes the controller. The lease runs from here.
rest() {
	read -r now _ </proc/uptime
	echo "${now%.*}" >/etc/futexlab/lease.renewed
	read -r sleeper <busy.pid
	echo "$1" >state
	rm busy.pid
	kill "$sleeper"
}

# The runner calls this. It holds the next job back until a full buffer has been collected.
between_jobs() {
	conditions
	read -r most <buffer
	if [ "$(stat -c %s records)" -gt "$most" ]; then
		exec 3<>go
		rest paused
		read -r _ <&3
		sleep 1
	fi
}

run() {
	echo $$ >session
	sleep 1
	read -r began _ </proc/uptime
	conditions
	JOB_CPUS=$(cat /sys/devices/system/cpu/online)
	# shellcheck source=/dev/null # Tuning writes it.
	[ ! -e "$WORK.tuned" ] || . "$WORK.tuned"
	(cd files && FUTEXLAB_BETWEEN_JOBS="sh $WORK/detached between_jobs" \
		exec taskset -c "$JOB_CPUS" fl-runner --dedicated ../plan ../records)
	status=$?
	read -r ended _ </proc/uptime
	printf "status=%s\nbegan=%s\nended=%s\n" "$status" "$began" "$ended" >facts
	rm session
	rest finished
}

"$1"
