#!/usr/bin/env bash
# A real bond and VLAN, in a namespace of their own, shaped under systemd.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
has_speed() { ullage get -o json | jq -e --argjson speed "$1" '[.nics[] | select(.name | startswith("near/"))] | map([.name, .speedMbps]) == [["near/bond0", $speed]]'; }
has_sent() { tc -n near -s class show dev bond0 classid "7567:$1" | grep -q 'Sent [1-9]'; }

ip netns add near
ip -n near -batch - <<'END'
link add bond0 type bond mode balance-rr miimon 100
link add left type veth peer name left-peer
link add right type veth peer name right-peer
link set left master bond0
link set right master bond0
link add link bond0 name bond0.7 type vlan id 7
address add 192.0.2.1/24 dev bond0.7
link set left-peer up
link set right-peer up
link set bond0 up
link set bond0.7 up
neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev bond0.7
END
before=$(tc -n near qdisc show dev bond0; ip netns exec near nft list ruleset)
echo 'network: {namespaceDir: /run/netns, nics: {near/bond0: {enforce: true}}}' >/tmp/config.yaml
start_agent --config /tmp/config.yaml

check "a bond counts once, with both members" has_speed 20000
ullage run --bandwidth 1000 -- nsenter --net=/run/netns/near bash -c 'echo hello >/dev/udp/192.0.2.2/9; exec sleep 300' &
eventually "a service books on it, by its VLAN's address" is_running $! sleep
check "and sends through its class, by way of the VLAN" has_sent 10
ullage run --qos reclaimed -- nsenter --net=/run/netns/near bash -c 'echo hello >/dev/udp/192.0.2.2/9'
check "batch sends through its own" has_sent 3
ip -n near link set right-peer down
eventually "a member that fails takes its speed with it" has_speed 10000

end_agent KILL
ullage restore
check "restore leaves tc and nft as they were" test "$(tc -n near qdisc show dev bond0; ip netns exec near nft list ruleset)" = "$before"
ip netns delete near
