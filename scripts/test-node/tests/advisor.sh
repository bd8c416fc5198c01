#!/usr/bin/env bash
# The advice that needs cgroup v2 and two NUMA nodes, under systemd.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
batch=/sys/fs/cgroup/ullage_reclaimed.slice
has_lost_pages() { grep -q '^pgsteal [1-9]' $batch/memory.stat; }
free_kib() { awk '/MemFree/ {print $4}' "/sys/devices/system/node/node$1/meminfo"; }

echo 'advisor: {rampUp: 0, offload: true, reapCache: false}' >/tmp/config.yaml
start_agent --config /tmp/config.yaml
ullage run --qos reclaimed --name job -- sh -c 'dd if=/dev/zero of=/var/tmp/cold bs=1M count=40 conv=fsync status=none; exec sleep 600' &
job=$!
eventually "a job fills some page cache" is_running $job sleep
eventually "and some of it is offloaded" has_lost_pages

echo '{kind: Pod, metadata: {name: near, annotations: {ullage.io/numa-bound: true}}, spec: {containers: [{name: main}]}}' | ullage apply -f -
ullage run --pod near -- sleep 600 &
eventually "a command runs in a NUMA-bound pod" is_running $! sleep
eventually "on the second node's CPUs" holds "$(cgroup_of $!)/cpuset.cpus.effective" "$(</sys/devices/system/node/node1/cpulist)"

# Huge pages leave one node with much less than the other, and the watermark goes between them.
echo $(($(free_kib 1) * 3 / 4 / 2048)) >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages
echo "advisor: {bindBatch: true, memoryWatermark: $((($(free_kib 0) + $(free_kib 1)) / 4))Ki}" >/tmp/config.yaml
kill -HUP "$agent"
eventually "batch is bound away from the pressed node" holds $batch/cpuset.mems.effective 0
echo 0 >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages
end_agent TERM
check "and is set free when the agent stops" holds $batch/cpuset.mems.effective 0-1
ullage restore --evict
rm /var/tmp/cold
