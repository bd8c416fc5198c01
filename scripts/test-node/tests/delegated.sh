#!/usr/bin/env bash
# --cgroup-root self on v2: a delegated scope, in which Ullage makes its own cgroups. And a memory shortage there.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
# hold MIB RUN-OPTIONS... &: fills a buffer of that size, and then blocks on a pipe that nobody reads.
hold() { exec ullage run "${@:2}" -- dd if=/dev/zero "bs=$1M" count=1 >/tmp/pipe; }
uses_at_least() { (($(<"$1/memory.current") >= $2 << 20)); }

rm -f /tmp/pipe && mkfifo /tmp/pipe && exec 3<>/tmp/pipe
echo 'capacity: {memory: 512Mi}' >/tmp/config.yaml
start_agent --cgroup-root self --config /tmp/config.yaml
scope=$(dirname "$(cgroup_of "$agent")")
check "the agent is in a scope of its own" test "${scope##*/}" = "ullage-$agent.scope"
check "batch is idle-class" holds "$scope/ullage-reclaimed/cpu.idle" 1

hold 40 --qos reclaimed --name small --priority 5 &
small=$!
hold 250 --qos reclaimed --name large &
large=$!
eventually "batch borrows memory" uses_at_least "$scope/ullage-reclaimed" 290
hold 280 --name db &
eventually "the job that relieves the shortage is killed" has_ended "$large"
eventually "and released" logged 'released +default/large'
check "by Ullage" logged 'evicted +default/large'
check "not by the kernel" grep -qx 'oom_kill 0' "$scope/ullage-reclaimed/memory.events"
check "the job of higher priority lives" kill -0 "$small"
check "top reads v2's figures" jq -e 'any(.rows[]; .name == "default/db" and .memoryBytes > 250e6)' <(ullage top -o json)

end_agent KILL
ullage restore --evict
eventually "restore ends batch" has_ended "$small"
eventually "the scope goes with the last process in it" no_cgroups_left
