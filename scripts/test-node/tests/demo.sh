#!/usr/bin/env bash
# The demo from a login shell: root's, and an ordinary user's.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
ran_on() { jq -e --arg backend "$1" '.backend == $backend and (.arms | length == 5 and all(.p99Usec > 0))' /tmp/result; }

ullage demo --seconds 5 -o json >/tmp/result
check "the cpu scenario runs on v2" ran_on cgroup-v2
ullage demo --scenario memory --seconds 5 -o json >/tmp/result
check "so does the memory scenario" ran_on cgroup-v2
eventually "they leave no cgroup" no_cgroups_left

useradd -m -s /bin/bash visitor
su - visitor -c 'ullage demo --seconds 5 -o json' >/tmp/result
check "an ordinary user gets per-process controls" ran_on process
