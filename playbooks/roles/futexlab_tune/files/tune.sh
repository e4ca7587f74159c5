#!/bin/sh
# shellcheck shell=dash
# SPDX-License-Identifier: MIT
# tune.sh IRQ_CPUS COUNT: applies the tuning, and prints each setting as it reads afterwards.
# COUNT, unless it is empty, is how many CPUs the board has to have.
# shellcheck disable=SC2154 # common.sh sets the variables.

CPUS=/sys/devices/system/cpu

# report NAME WANTED FILE...
report() {
	name=$1 wanted=$2 found="not available"
	shift 2
	for file; do
		[ -e "$file" ] || continue
		# The shell reads byte by byte, and a sysctl then gives only its first.
		found=$(cat "$file")
		[ "$found" = "$wanted" ] ||
			fail "$file was set to $wanted, but reads ${found:-nothing}" "$UNFIT"
	done
	echo "$name=$found"
}

# apply NAME WANTED FILE...: firmware may have set it for good, so only the reading counts.
apply() {
	name=$1 wanted=$2
	shift 2
	for file; do
		[ ! -e "$file" ] || echo "$wanted" 2>/dev/null >"$file"
	done
	report "$name" "$wanted" "$@"
}

ports_up() {
	ip -o link | awk -F ': ' '$2 ~ /^eth/ && /[<,]UP[,>]/ { print $2 }'
}

require_lease
count=$(grep -c ^processor /proc/cpuinfo)
[ "$count" = "${2:-$count}" ] ||
	fail "it has $count CPUs instead of $2. Set futexlab_cpus to its number of cores" "$UNFIT"
# Two threads of one core would pass for two cores with a very fast cache between them.
shared=$(grep -hs '[-,]' "$CPUS"/cpu*/topology/thread_siblings_list | head -n 1)
[ -z "$shared" ] ||
	fail "its CPUs $shared share a core. Turn SMT off in its firmware, or lower futexlab_cpus" "$UNFIT"
sed -n '/^model name/ { s/^[^:]*: */cpu_model=/p; q; }' /proc/cpuinfo

said=$(run_empty_plan) || fail "$said" "$UNFIT"
report governor performance "$CPUS"/cpufreq/policy*/scaling_governor
report rt_runtime_us -1 /proc/sys/kernel/sched_rt_runtime_us
report fair_server_runtime_ns 0 /sys/kernel/debug/sched/fair_server/cpu*/runtime

# A boosted clock follows the temperature and the other cores' load.
apply cpufreq_boost 0 "$CPUS"/cpufreq/boost
apply intel_no_turbo 1 "$CPUS"/intel_pstate/no_turbo

# State 0 only waits for an interrupt, or polls.
apply deep_idle_states_disabled 1 "$CPUS"/cpu*/cpuidle/state[1-9]*/disable

# Traffic and DHCP on the ports that this session does not use would be measured.
address=$(echo "$SSH_CONNECTION" | cut -d ' ' -f 3)
used=$(ip -o -4 address | awk -v own="$address/" '$2 ~ /^eth/ && index($4, own) == 1 { print $2 }')
for port in $(ports_up); do
	if [ -n "$used" ] && ! echo "$used" | grep -qx "$port"; then
		get "/run/udhcpc.$port.pid" && kill "$value" && rm "/run/udhcpc.$port.pid"
		ip link set "$port" down || fail "cannot turn $port off" "$UNFIT"
	fi
done
echo "ethernet_ports=$(ports_up | xargs)"

get "$CPUS/online"
cpus=${1:-${value##*[-,]}}
# The kernel's own spelling of that list, and its mask. It drops the CPUs that do not exist.
listed=$(taskset -c "$cpus" cat /proc/self/status 2>/dev/null) ||
	fail "futexlab_irq_cpus is $cpus, but its CPUs are $value" "$UNFIT"
cpus=$(echo "$listed" | awk '$1 == "Cpus_allowed_list:" { print $2 }')
mask=$(echo "$listed" | awk '$1 == "Cpus_allowed:" { print $2 }')
[ ! -e /proc/irq/default_smp_affinity ] || echo "$mask" >/proc/irq/default_smp_affinity
moved='' fixed=''
for file in /proc/irq/*/smp_affinity_list; do
	number=${file%/*}
	# Each CPU's own timer and the like cannot be moved.
	if { echo "$cpus" >"$file"; } 2>/dev/null; then
		moved="$moved $file"
	else
		fixed="$fixed ${number##*/}"
	fi
done
# shellcheck disable=SC2086 # A list of paths without spaces.
report irq_cpus "$cpus" $moved
echo "irqs_not_movable=${fixed# }"
