#!/usr/bin/env bash
# The disk probe and the disk guard, on cgroup v2 and a distribution's kernel.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
batch=ullage_reclaimed.slice
cd /var/tmp
dd if=/dev/urandom of=disk-data bs=1M count=64 conv=fsync status=none

# start_reader UNIT BLOCK-SIZE [SYSTEMD-RUN-OPTION...]
start_reader() {
  systemd-run -q -u "$1" -p IOAccounting=yes "${@:3}" timeout 600 \
    sh -c "while :; do dd if=/var/tmp/disk-data of=/dev/null iflag=direct bs=$2 status=none; done"
}
time_reads() {
  java -XX:TieredStopAtLevel=1 -Djna.library.path=/opt/ullage/lib/native -cp '/opt/classes:/opt/ullage/lib/*' \
    io.ullage.harness.DiskProbeReading $batch dd if=disk-data of=/dev/null iflag=direct bs=4K count=1000 status=none
}
is_capped() { grep -q 'rbps=[0-9]' /sys/fs/cgroup/$batch/io.max; }
is_lifted() { ! is_capped; }
# A descriptor may be closed between the listing and the reading.
count_tracepoints() { { grep -ls '^link_type:' /proc/"$agent"/fdinfo/* || true; } | wc -l; }
has_tracepoints() { (($(count_tracepoints) == $1)); }

start_reader backup 4M --slice other.slice
read -r alone beside < <(time_reads)
check "no request meets batch where there is none ($alone, $beside)" test "$alone" -ge 1000 -a "$beside" = 0
systemctl stop backup other.slice
start_reader backup 4M --slice $batch
read -r alone beside < <(time_reads)
check "some do beside a unit of the batch slice ($alone, $beside)" test "$beside" -ge 20
systemctl stop backup

echo "disk: {stallPercent: 2}" >/tmp/disk.yaml
start_agent --metrics off --config /tmp/disk.yaml
for_cpu=$(count_tracepoints)
start_reader backup 4M --slice $batch
start_reader db 4K
eventually "batch is capped for a unit that waits for the disk" is_capped
eventually "and the agent then times the requests" has_tracepoints $((for_cpu + 2))
check "with no complaint" test -z "$(grep -E 'unmeasured|failed' /tmp/agent.log)"
systemctl stop db
eventually "the cap is lifted once the unit rests" is_lifted

systemctl stop backup
end_agent TERM
ullage restore
rm disk-data
systemctl stop $batch
check "no cgroup is left" no_cgroups_left
