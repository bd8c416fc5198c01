#!/usr/bin/env bash
# Linux 6.1, which resets every affinity when cpuset is switched on or off at the root, and with PSI off.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
root=/sys/fs/cgroup
cpus_of() { awk '/^Cpus_allowed_list/ { print $2 }' "/proc/$1/status"; }
has_cpus() { [[ $(cpus_of "$1") == "$2" ]] || { echo "$1 has the CPUs $(cpus_of "$1"), not $2" && false; }; }
are_pinned() { has_cpus "$unit" 2-3 && has_cpus "$loose" 5; }
has_cpuset() { grep -qw cpuset $root/cgroup.subtree_control; }
lacks_cpuset() { ! has_cpuset; }

check "cpuset is off at first" lacks_cpuset
taskset -c 5 sleep 3000 &
loose=$!
eventually "a process is pinned" has_cpus "$loose" 5
echo +cpuset >$root/cgroup.subtree_control
check "this kernel unpins it when cpuset is switched on" has_cpus "$loose" 0-7
echo -cpuset >$root/cgroup.subtree_control
taskset -cp 5 "$loose" >/dev/null
systemd-run -q -u pinned -p CPUAffinity=2-3 sleep 3000
unit=$(systemctl show -P MainPID pinned)
eventually "a unit is pinned too" are_pinned

check "doctor says what is lost without PSI" jq -e '
  ([.findings[] | select(.feature | IN("psi", "disk-guard", "workload-stall")) | .status] == ["absent", "absent", "absent"])
  and all(.findings[]; .effect | contains("; capped when") | not)' <(ullage doctor -o json)

for driver in systemd cgroupfs; do
  echo "cgroupDriver: $driver" >/tmp/config.yaml
  start_agent --config /tmp/config.yaml
  check "$driver: the agent switches cpuset on" has_cpuset
  check "$driver: and both keep their CPUs" are_pinned
  taskset -c 6 ullage run --name web -- sleep 900 &
  web=$!
  eventually "$driver: a service starts" is_running "$web" sleep
  check "$driver: with the CPUs that it came with" has_cpus "$web" 6
  taskset -cp 7 "$web" >/dev/null
  [[ $driver != systemd ]] || systemctl daemon-reload
  check "$driver: both keep them while it runs" are_pinned
  end_agent TERM
  ullage restore
  check "$driver: restore switches cpuset off" lacks_cpuset
  systemctl daemon-reload
  check "$driver: and both keep their CPUs" are_pinned
  check "$driver: as does the service that chose its own" has_cpus "$web" 7
  kill "$web"
done

start_agent --cgroup-root self
end_agent TERM
systemctl daemon-reload
check "an agent in a scope of its own unpins nobody" are_pinned

install_package
ullage run --qos reclaimed --name job --wait 2m -- sleep 900 &
job=$!
eventually "the packaged agent admits a job" is_running "$job" sleep
check "and unpins nobody" are_pinned
dpkg --purge ullage
check "nor does its removal" are_pinned
check "which switches cpuset off" lacks_cpuset
check "and leaves the job in the idle class" holds $root/ullage_reclaimed.slice/cpu.idle 1
systemctl stop ullage_reclaimed.slice
systemctl daemon-reload
check "both have their CPUs when batch's slice has gone" are_pinned
