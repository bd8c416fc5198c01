#!/usr/bin/env bash
# The Debian package: install, a hung agent, upgrade and removal.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
batch=/sys/fs/cgroup/ullage_reclaimed.slice
PATH=/usr/bin:$PATH
agent_pid() { systemctl show -P MainPID ullage; }
is_replaced() { systemctl -q is-active ullage && [[ $(agent_pid) != "$1" ]]; }
has_logged() { journalctl -u ullage | grep "$1"; }
lists() { ullage get | grep "$1"; }

check "it installs" install_package
check "and the agent is ready when that returns" test -S /run/ullage/ullage.sock
check "commands have their archive" test -s /usr/lib/ullage/lib/commands.jsa
ullage run --qos reclaimed --name job --wait 2m -- sleep 900 &
job=$!
systemd-run -q -u nightly --slice ullage_reclaimed.slice sleep 900
eventually "the hardened agent admits a job" is_running "$job" sleep
eventually "and adopts a unit" lists nightly.service
sed -i 's/^#\([^# ]\|  \)/\1/' /etc/ullage/config.yaml
groupadd -f batch
systemctl reload ullage
eventually "the commented settings load" grep -q wiops=2000 "$batch/io.max"

odd=$batch/$'caf\xe9'
sleep 900 &
guest=$!
mkdir "$odd" && echo "$guest" >"$odd/cgroup.procs"
eventually "it adopts a cgroup whose name is not UTF-8" lists caf-e9
kill "$guest"
eventually "which is empty when its process has ended" rmdir "$odd"

mkdir -p /srv/small && mount -t tmpfs -o size=20m small /srv/small
systemd-run -q -u backup --slice ullage_reclaimed.slice sh -c 'while head -c 200000 /dev/zero; do sleep 0.3; done >/srv/small/backup'
eventually "it ends a unit that fills a filesystem" has_logged "backup.service: it was filling /srv/small"
eventually "which then has failed" systemctl -q is-failed backup
check "and has left some room" dd if=/dev/zero of=/srv/small/service bs=512k count=1 status=none

hung=$(agent_pid)
kill -STOP "$hung"
echo 1 >"$batch/cgroup.freeze"
patience=200
eventually "the watchdog ends a hung agent, and batch is thawed" holds "$batch/cgroup.freeze" 0
eventually "a new agent takes over" is_replaced "$hung"

old=$(agent_pid)
check "it upgrades" install_package
check "with a new agent" is_replaced "$old"
check "that knows the job" lists job
check "which stayed in the idle class" holds "$batch/cpu.idle" 1

systemctl stop nightly
check "it is removed" dpkg --purge ullage
check "the job runs on" is_running "$job" sleep
check "in batch's slice" grep -q ullage_reclaimed.slice "/proc/$job/cgroup"
check "which is still in the idle class" holds "$batch/cpu.idle" 1
check "and has no quota" holds "$batch/cpu.max" "max 100000"
check "no file is left" test ! -e /usr/lib/ullage -a ! -e /var/lib/ullage -a ! -e /etc/ullage
systemctl stop ullage_reclaimed.slice
eventually "nor any cgroup, once the slice is stopped" no_cgroups_left
