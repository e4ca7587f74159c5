#!/bin/sh
# shellcheck shell=dash
# SPDX-License-Identifier: MIT
# tune.sh IRQ_CPUS COUNT: applies the tuning, and prints each setting as it reads afterwards.
# The jobs get the first COUNT CPUs. Any others are spare.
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

# online BEFORE AFTER: the number of each CPU that is on, between those two.
online() {
	sed -n "s|^processor[^:]*: *\\(.*\\)|$1\\1$2|p" /proc/cpuinfo
}

ports_up() {
	ip -o link | awk -F ': ' '$2 ~ /^eth/ && /[<,]UP[,>]/ { print $2 }'
}

# all_from LIST FIRST: whether no CPU of the list comes before that one.
all_from() {
	for cpu in $(echo "$1" | tr ',' '\n' | awk -F - '{ for (n = $1; n <= $NF; n++) print n }'); do
		[ "$cpu" -ge "$2" ] || return
	done
}

# A CPU's tick may come by an ordinary interrupt, as on the BeagleBoard-X15. Moving that takes it away.
is_timer() {
	get "/sys/kernel/irq/$1/actions" || return
	echo "$value" | grep -qiE 'timer|tick|clockevent|^(twd|gt|hpet.*|mct.*)$' ||
		grep -qsxF "$value" /sys/devices/system/clockevents/*/current_device
}

require_lease
rm -f "$TUNED"
count=$(grep -c ^processor /proc/cpuinfo)
[ "$count" -ge "$2" ] ||
	fail "it has $count CPUs instead of $2. Set futexlab_cpus to its number of cores" "$UNFIT"
# Two threads of one core would pass for two cores with a very fast cache between them.
for cpu in $(seq $((count - 1)) -1 0); do
	# Read byte by byte, as the shell does, this list is empty.
	value=$(cat "$CPUS/cpu$cpu/topology/thread_siblings_list" 2>/dev/null)
	[ "${value:-$cpu}" = "$cpu" ] || { [ "$cpu" -ge "$2" ] && echo 0 >"$CPUS/cpu$cpu/online"; } ||
		fail "its CPUs $value share a core. Turn SMT off in its firmware, or lower futexlab_cpus" "$UNFIT"
done
sed -n '/^model name/ { s/^[^:]*: */cpu_model=/p; q; }' /proc/cpuinfo

said=$(run_empty_plan) || fail "$said" "$UNFIT"
# shellcheck disable=SC2046 # Paths without spaces.
report governor performance $(online "$CPUS/cpufreq/policy" /scaling_governor)
report rt_runtime_us -1 /proc/sys/kernel/sched_rt_runtime_us
# shellcheck disable=SC2046
report fair_server_runtime_ns 0 $(online /sys/kernel/debug/sched/fair_server/cpu /runtime)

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
moved='' fixed='' timers=''
for file in /proc/irq/*/smp_affinity_list; do
	number=${file%/*}
	number=${number##*/}
	if is_timer "$number"; then
		timers="$timers $number"
	elif { echo "$cpus" >"$file"; } 2>/dev/null; then
		moved="$moved $file"
	else
		fixed="$fixed $number"
	fi
done
# shellcheck disable=SC2086 # A list of paths without spaces.
report irq_cpus "$cpus" $moved
echo "irqs_not_movable=${fixed# }"
echo "timer_irqs=${timers# }"
all_from "$cpus" "$2" && spare=yes || spare=no
echo "irq_cpus_spare=$spare"

# Packets then wait, with the port's interrupt masked, until no real-time thread wants their CPU.
threaded=
for port in $(ports_up); do
	! echo 1 2>/dev/null >"/sys/class/net/$port/threaded" || threaded="$threaded $port"
done
echo "ethernet_ports_threaded=${threaded# }"
grep -ls '^napi/' /proc/[0-9]*/comm | cut -d / -f 3 | xargs -rn 1 taskset -p "$mask" >/dev/null ||
	fail "cannot move the threads of its Ethernet ports" "$UNFIT"

printf 'JOB_CPUS=0-%s\nexport FUTEXLAB_TIMER_IRQS="%s "\n' $(($2 - 1)) "$timers" >"$TUNED"
