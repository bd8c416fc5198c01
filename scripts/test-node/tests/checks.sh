# shellcheck shell=bash
# What the tests in the guest share. Code runs ten times slower there, so they assert behaviour and never speed.
set -euo pipefail
trap 'status=$?; ((status == 0)) || tail -n 30 /tmp/agent.log; jobs -p | xargs -r kill -9 2>/dev/null || true' EXIT

# shellcheck source=scripts/test-node/tests/asserts.sh
. "$(dirname "${BASH_SOURCE[0]}")/asserts.sh"

holds() { [[ $(<"$1") == "$2" ]] || { echo "$1 holds '$(<"$1")', not '$2'" && false; }; }
logged() { grep -qE "$1" /tmp/agent.log; }
has_ended() { [[ ! -e /proc/$1/fd/0 ]]; }
cgroup_of() { echo "/sys/fs/cgroup$(cut -d: -f3 "/proc/$1/cgroup")"; }
is_running() { [[ $(<"/proc/$1/comm") == "$2" ]]; }
no_cgroups_left() { ! find /sys/fs/cgroup -name 'ullage*' | grep .; }

start_agent() {
  rm -f /run/ullage/ullage.sock
  ullage serve "$@" 2>>/tmp/agent.log &
  agent=$!
  eventually "the agent starts" test -S /run/ullage/ullage.sock
}

# This node's Java is not Debian's.
install_package() { dpkg --force-depends -i /mnt/host/ullage.deb &>>/tmp/agent.log; }

give_huge_pages() { echo 64 | tee /sys/devices/system/node/node[01]/hugepages/hugepages-2048kB/nr_hugepages >/dev/null; }

# start_gadgets DIRECTORY: a device plugin with one device on node 0 and two on node 1.
start_gadgets() {
  java -XX:TieredStopAtLevel=1 -cp '/opt/classes:/opt/ullage/lib/*' io.ullage.harness.FakeDevicePlugin "$1/gadget.sock" 0,1,1 &
  # shellcheck disable=SC2034 # The tests end it.
  gadgets=$!
}

# end_agent SIGNAL
end_agent() {
  kill "-$1" "$agent"
  wait "$agent" 2>/dev/null || [[ $1 == KILL ]]
}
: >/tmp/agent.log
