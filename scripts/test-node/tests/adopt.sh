#!/usr/bin/env bash
# A server as it is: a timer's unit, a container and an ordinary user's job, each with one line changed.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
batch=/sys/fs/cgroup/ullage_reclaimed.slice
names=(nightly.service ctr-box.scope cronjob)
# Under emulation, a JVM beside the busy jobs takes minutes to start.
patience=400
lists_all() { ullage get -o json | jq -e '[.pods[] | select(.level == "reclaimed").name] | sort == ($ARGS.positional | sort)' --args "${names[@]}"; }
is_squeezed() { ! holds "$batch/cpuset.cpus.effective" 0-7 || [[ $(<"$batch/cpu.max") != max* ]]; }
journalled() { journalctl -q -t ullage | grep -E "evicted .*/$1: the load of pool share"; }

groupadd -f batch
id -u clerk &>/dev/null || useradd -G batch clerk
mkdir -p /etc/ullage
cat >/etc/ullage/config.yaml <<'END'
access: {batchGroup: batch}
guard: {interval: 100ms}
disk: {caps: {/var: {bytesPerSecond: 50Mi}}}
eviction: {maxPerMinute: 60, load: {mode: on, coolDown: 1s}}
END
cat >/run/systemd/system/nightly.service <<'END'
[Service]
Slice=ullage_reclaimed.slice
CPUQuota=40%
ExecStart=timeout 600 md5sum /dev/zero
ExecStop=touch /tmp/stopped-cleanly
Restart=always
END
printf '[Timer]\nOnActiveSec=1\nAccuracySec=1\n' >/run/systemd/system/nightly.timer

start_agent --metrics off
systemctl daemon-reload
systemctl start nightly.timer containerd
ctr images import /mnt/host/busybox.tar >/dev/null
ctr run -d --runc-systemd-cgroup --cgroup ullage_reclaimed.slice:ctr:box localhost/busybox:1 box timeout 600 md5sum /dev/zero
setpriv --reuid clerk --regid clerk --init-groups --reset-env ullage run --qos reclaimed --name cronjob --wait 5m -- timeout 600 md5sum /dev/zero &
eventually "all three are batch work" lists_all
check "the disk behind /var is capped" grep -q rbps=52428800 "$batch/io.max"
check "run warns in a service" grep -q "out of the cgroup of careless.service" <(systemd-run -qP --wait -u careless ullage run true 2>&1)

systemctl daemon-reload
end_agent KILL
start_agent --metrics off
check "and still are after a daemon-reload and a restart" lists_all
check "the unit has its own quota" holds "$batch/nightly.service/cpu.max" "40000 100000"

# shellcheck disable=SC2016
ullage run --name web -- timeout 300 sh -c 'for i in $(seq 24); do timeout 300 md5sum /dev/zero & done; wait' &
web=$!
eventually "a service runs" is_running "$web" timeout
eventually "an overloaded service squeezes them" is_squeezed
service=$(cgroup_of "$web")
eventually "the unit's turn comes" logged 'evicted +adopted/nightly.service'
patience=60 eventually "and its stop command runs beside the overload" test -e /tmp/stopped-cleanly
for name in "${names[@]}"; do
  eventually "$name is evicted, with a line in the journal" journalled "$name"
done
echo 1 >"$service/cgroup.kill"
check "the unit is not restarted" test "$(systemctl is-active nightly.service)" != active
names=()
eventually "all have gone" lists_all

end_agent TERM
ctr task rm -f box &>/dev/null || true
ctr container rm box
systemctl stop nightly.timer containerd
systemctl reset-failed nightly.service # An evicted unit has failed, and so would keep its name.
rm /etc/ullage/config.yaml /run/systemd/system/nightly.*
ullage restore
check "no cgroup is left" no_cgroups_left
