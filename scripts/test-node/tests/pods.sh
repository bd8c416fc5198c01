#!/usr/bin/env bash
# Pods on two NUMA nodes, under systemd and cgroup v2.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
manifest() { jq -nc -f "$(dirname "$0")/pod.jq" --args "$@"; }
runs_on() { grep -qxP "Cpus_allowed_list:\t$2" "/proc/$1/status"; }
system_weight=/sys/fs/cgroup/system.slice/cpu.weight

give_huge_pages
cat >/tmp/config.yaml <<'END'
reservedSystemCPUs: 0
topologyManagerPolicy: single-numa-node
memoryManagerPolicy: Static
podPidsLimit: 100
cpuManagerReconcilePeriod: 2s
systemReserved: {cpu: 2}
systemReservedCgroup: /system.slice
enforceNodeAllocatable: [pods, system-reserved-compressible]
END
start_agent --config /tmp/config.yaml
check "the system's reservation is enforced" holds $system_weight 174
start_gadgets /run/ullage/device-plugins
eventually "a device plugin registers" logged 'example.com/gadget has 3 devices'

ullage run --name web --cpu-limit 1505m -- sleep 900 &
web=$!
ullage run --name job --qos reclaimed -- sleep 900 &
job=$!
eventually "a service starts" is_running "$web" sleep
eventually "and batch" is_running "$job" sleep
manifest db 'cpu=2 memory=256Mi hugepages-2Mi=8Mi example.com/gadget=2' | ullage apply -f -
check "the service has left the new pod's CPUs" runs_on "$web" 0-3,6-7
check "so has batch" grep -qvP '[45]|[0-3]-[67]' /sys/fs/cgroup/ullage_reclaimed.slice/cpuset.cpus
ullage run --pod db -- sleep 900 &
db=$!
eventually "a command starts in the pod" is_running "$db" sleep
scope=$(cgroup_of "$db")
check "on CPUs beside its devices" runs_on "$db" 4-5
check "with memory there" holds "$scope/cpuset.mems.effective" 1
check "its huge pages" holds "$scope/hugetlb.2MB.max" 8388608
check "the Guaranteed score" holds "/proc/$db/oom_score_adj" -997
check "and the plugin's environment" grep -qzx GADGETS=g1,g2 "/proc/$db/environ"

manifest db 'cpu=3 memory=512Mi hugepages-2Mi=8Mi example.com/gadget=2' | ullage apply -f - >/dev/null
check "a resize grows it in place" runs_on "$db" 4-6
check "with its memory" holds "$scope/memory.max" 536870912

echo 0 >/sys/devices/system/cpu/cpu5/online
eventually "a CPU that goes offline is replaced" runs_on "$db" 4,6-7
echo 1 >/sys/devices/system/cpu/cpu5/online
eventually "and joins the pool when it returns" runs_on "$web" 0-3,5
check "nothing has drifted or failed so far" test -z "$(grep -E 'drifted|failed' /tmp/agent.log)"

echo 7 >"$scope/../pids.max"
eventually "drift is repaired" holds "$scope/../pids.max" 100

end_agent KILL
systemctl daemon-reload
check "with the agent dead, a daemon-reload leaves the pod's CPUs" runs_on "$db" 4,6-7
check "the pool" runs_on "$web" 0-3,5
check "the resized limit" holds "$scope/memory.max" 536870912
check "the huge pages" holds "$scope/hugetlb.2MB.max" 8388608
check "and the OOM group" holds "$scope/memory.oom.group" 1

echo garbage >/var/lib/ullage/allocations.log
start_agent --config /tmp/config.yaml
check "after damage, the pod is rebuilt from its cgroup" jq -e '.pods[0].containers[0] | .cpus == "4,6-7" and (.devices | length) == 2' <(ullage get db -o json)
ullage delete db
check "delete ends its processes" has_ended "$db"
check "and gives the pool its CPUs back" runs_on "$web" 0-7
end_agent TERM
ullage restore --evict
# The file goes altogether if no other unit needs the controller.
check "restore undoes the reservation" test "$(cat $system_weight 2>/dev/null || echo 100)" = 100
check "no cgroup is left" no_cgroups_left
