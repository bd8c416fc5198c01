#!/usr/bin/env bash
# systemd's own units in view, and the run-queue probe on cgroup v2 and a distribution's kernel.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
spin=(taskset -c 2 timeout 300 md5sum /dev/zero)
shows() { ullage top -o json | jq -e --arg name "$1" ".services[] | select(.name == \$name) | $2"; }

# Against a slice and without SMT, the guard does not move or squeeze batch for the sake of a unit.
echo off >/sys/devices/system/cpu/smt/control
echo "capacity: {cpu: 4}" >/tmp/services.yaml
start_agent --metrics off --config /tmp/services.yaml
# With the least weight, the first unit shares its CPU with batch. The second is held back by its own limit.
systemd-run -q -u db@main --slice weak.slice "${spin[@]}"
systemctl set-property --runtime weak.slice CPUWeight=1
systemd-run -q -u capped -p CPUQuota=5% "${spin[@]}"
systemd-run -q -u backup --slice ullage_reclaimed.slice "${spin[@]}"

eventually "a unit that waits behind batch is logged as hurt" logged "hurt +db@main.service"
check "top has its wait and its memory" shows db@main.service '.totalBehindBatchMs > 0 and .neededMemoryBytes > 0'
check "a unit's own limit is not laid to batch" shows capped.service '.throttledPermille > 500 and .behindBatchPermille < 100'
check "the system's units have rows" shows dbus.service '.cpuMillis >= 0'
check "batch has none" test -z "$(shows backup.service .name)"
end_agent KILL
check "explain needs no agent" grep -q "Batch hurt db@main.service" <(ullage explain db.service)

systemctl stop db@main capped backup weak.slice
ullage restore
echo on >/sys/devices/system/cpu/smt/control
check "no cgroup is left" no_cgroups_left
