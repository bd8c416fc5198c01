#!/usr/bin/env bash
# The default arrangement on a server: slices from systemd, on cgroup v2.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
batch=/sys/fs/cgroup/ullage_reclaimed.slice
is_capped() { [[ $(<"$batch/memory.max") =~ ^[0-9]+$ ]]; }
has_whole_cores_taken() { [[ $(<"$batch/cpuset.cpus") =~ ^([0246]-[1357],?)+$ ]] && ! holds "$batch/cpuset.cpus" 0-7; }
no_units_left() { ! systemctl list-units --all --plain --no-legend 'ullage*' | grep .; }
lends_up_to() { curl -s 127.0.0.1:9877/metrics | grep -qx "ullage_capacity_cpu_cores $1"; }

check "doctor finds v2, cpu.idle, and a CPU without AVX2" jq -e '.backend == "cgroup-v2"
  and any(.findings[]; .feature == "cpu-priority" and .status == "working")
  and any(.findings[]; .effect | contains("popcnt"))' <(ullage doctor -o json)

start_agent --cgroup-root ullage
ullage run --qos reclaimed --name job --cpu-limit 1500m --memory-limit 200Mi -- sleep 900 &
job=$!
ullage run --name web --cpu 1 -- sleep 900 &
web=$!
eventually "batch starts" is_running "$job" sleep
eventually "a service starts" is_running "$web" sleep
scope=$(cgroup_of "$job")
check "batch is in a scope of the batch slice" test "${scope%/*/*.scope}" = "$batch"
check "with its own quota" holds "$scope/cpu.max" "150000 100000"
check "and memory limit" holds "$scope/memory.max" 209715200
check "one requested CPU weighs what any service does" holds "$(cgroup_of "$web")/cpu.weight" 100
check "batch is idle-class" holds "$batch/cpu.idle" 1

systemd-run -q --unit burst timeout 300 sh -c 'for i in 1 2 3; do timeout 300 md5sum /dev/zero & done; wait'
eventually "a unit that Ullage did not start takes back whole cores" has_whole_cores_taken
check "with no quota" holds "$batch/cpu.max" "max 100000"
end_agent KILL
eventually "a dead agent gives them back" holds "$batch/cpuset.cpus" 0-7
start_agent --cgroup-root ullage
eventually "the next takes them again" has_whole_cores_taken
systemctl stop burst
eventually "and gives them back in a calm" holds "$batch/cpuset.cpus" 0-7

echo 0 >/sys/devices/system/cpu/cpu7/online
eventually "a CPU that goes offline is no longer lent" lends_up_to 7.0
echo 1 >/sys/devices/system/cpu/cpu7/online
eventually "and is again when it returns" lends_up_to 8.0
eventually "to batch too" holds "$batch/cpuset.cpus.effective" 0-7

end_agent KILL
systemctl daemon-reload
check "with the agent dead, a daemon-reload leaves the idle class" holds "$batch/cpu.idle" 1
check "the memory cap" is_capped
check "the disk weight" holds "$batch/io.weight" "default 1"
check "and the job's quota" holds "$scope/cpu.max" "150000 100000"

echo 1 >"$batch/cgroup.freeze"
start_agent --cgroup-root ullage
check "the next start thaws" holds "$batch/cgroup.freeze" 0
check "and knows both workloads" jq -e '[.pods[].name] | sort == ["job", "web"]' <(ullage get -o json)
end_agent TERM

check "restore refuses while batch runs" test "$(ullage restore 2>/dev/null || echo $?)" = 1
ullage restore --release
check "the job is back where it was" test "$(cgroup_of "$job")" = "$(cgroup_of $$)"
check "so is the service" test "$(cgroup_of "$web")" = "$(cgroup_of $$)"
check "no cgroup is left" no_cgroups_left
eventually "nor any unit" no_units_left
