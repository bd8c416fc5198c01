#!/usr/bin/env bash
# The manual's guides for a plain server, in their order, with nothing but the installed package.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
PATH=/usr/bin:$PATH
cd "$(mktemp -d)"
# says PATTERN COMMAND...: whatever its status.
says() { grep -E "$1" <("${@:2}" 2>&1 | tee -a /tmp/agent.log); }
compress_all() { find . -name '*.log' -print0 | xargs -0 -P0 -I{} ullage batch --retries 3 -- gzip -f -k {}; }
as_member() { setpriv --reuid nobody --regid batch --clear-groups env -C /tmp "$@"; }

# A first day.
check "the package installs" install_package
systemd-run -q -u db sh -c 'while sleep 1; do md5sum /usr/bin/gzip; done'
check "doctor finds cgroup v2" says "v2" ullage doctor
check "it records" ullage record --out day.rec --for 15s
check "and replays" says "could have been lent" ullage replay day.rec --html day.html
cat >/etc/ullage/config.yaml <<END
protect:
  db.service: {memory: 1Gi}
access:
  batchGroup: batch
disk:
  caps:
    /var/lib: {bytesPerSecond: 200Mi}
END
groupadd -f batch
check "it restarts with the guide's settings" systemctl restart ullage
check "a member of the group needs no root" says ullage_reclaimed.slice as_member ullage batch -- cat /proc/self/cgroup
sleep 900 &
running=$!
check "a running process becomes batch" ullage batch --pid "$running"
check "in batch's slice" grep -q ullage_reclaimed.slice "/proc/$running/cgroup"
kill "$running"

# Finish a backlog.
for day in {01..12}; do seq "$day" 200000 >"12-$day.log"; done
check "top says what is on loan" says "^On loan" ullage top
check "the backlog is finished" compress_all
check "with the right output" cmp <(cat ./*.log) <(zcat ./*.log.gz)
check "and an account of each job" test "$(ullage jobs --all | grep -c 'succeeded .* gzip')" = 12

# See whether a service was hurt.
eventually "top shows the service" says "^db.service" ullage top
check "explain answers for it" says "hurt db.service" ullage explain db.service

# Undo it all.
ullage batch --name backup -- sleep 900 &
eventually "a job runs" says "^backup .* running" ullage jobs
job=$(pgrep -P $! sleep)
check "it pauses" says "held at its floor" ullage pause
check "it resumes" says "^Lending" ullage resume
systemctl stop ullage
check "restore asks what to do with the job" says "batch work still runs \(default/backup\)" ullage restore
check "and then sets it free" says "set default/backup free" ullage restore --release
check "in the cgroup that it came from" test "$(cgroup_of "$job")" = "$(cgroup_of $$)"
check "the accounts are kept" says "succeeded .* gzip" ullage jobs --all
kill "$job"
check "the service lived through it all" systemctl -q is-active db
systemctl stop db
check "the package is removed" dpkg --purge ullage
eventually "and no cgroup is left" no_cgroups_left
