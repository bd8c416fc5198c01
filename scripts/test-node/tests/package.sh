#!/usr/bin/env bash
# The Debian package: install, a hung agent, upgrade and removal.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
batch=/sys/fs/cgroup/ullage_reclaimed.slice
PATH=/usr/bin:$PATH
agent_pid() { systemctl show -P MainPID ullage; }
is_replaced() { systemctl -q is-active ullage && [[ $(agent_pid) != "$1" ]]; }
lists() { ullage get | grep "$1"; }
# This node's Java is not Debian's.
install_package() { dpkg --force-depends -i /mnt/host/ullage.deb &>>/tmp/agent.log; }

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

hung=$(agent_pid)
kill -STOP "$hung"
echo 1 >"$batch/cgroup.freeze"
patience=200
eventually "the watchdog ends a hung agent, and the stop hook thaws batch" holds "$batch/cgroup.freeze" 0
eventually "a new agent takes over" is_replaced "$hung"

old=$(agent_pid)
check "it upgrades" install_package
check "with a new agent" is_replaced "$old"
check "that knows the job" lists job
check "which stayed in the idle class" holds "$batch/cpu.idle" 1

systemctl stop nightly
check "it is removed" dpkg --purge ullage
check "the job runs on" is_running "$job" sleep
eventually "and no cgroup is left" no_cgroups_left
check "nor any file" test ! -e /usr/lib/ullage -a ! -e /var/lib/ullage -a ! -e /etc/ullage
