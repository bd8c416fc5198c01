#!/usr/bin/env bash
# The memory account and its evictions on cgroup v2, without swap and then with it. Each check stands alone and prints
# one line. MEMORY_CHECKS names those to run, as in the table at the end.
# shellcheck disable=SC2317 # The checks are called by name.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
# shellcheck source=scripts/test-node/tests/loads.sh
. "$(dirname "$0")/loads.sh"
slice_file=/run/systemd/system/ullage_reclaimed.slice
swap_file=/var/swap

cap_mib() { echo $(($(<"$batch/memory.max") >> 20)); }
cap_is_between() { (($(cap_mib) >= $1 && $(cap_mib) <= $2)); }
await_cap() { (await "" cap_is_between "$1" "$2") >/dev/null || fail "batch's cap is $(cap_mib) MiB, not $1 to $2"; }
# events PATTERN: the agent's lines since this check began.
events() { tail -n "+$first_line" /tmp/agent.log | grep -E "^[^ ]+ +$1" || true; }
has_event() { [[ -n $(events "$1") ]]; }
has_one_event() { (($(events "$1" | wc -l) == 1)) || fail "$(events "$1" | wc -l) events are '$1', not one"; }
adopt() { start_batch_unit "$@" && await "$1 is adopted" has_event "admitted +adopted/load-$1.service"; }
start_service() { start_in "$services" service; }

# spared NAME...: they outlive the time that the agent needs to see what has happened.
spared() {
  local name
  sleep 4
  for name; do lives "$name" || fail "$name was killed"; done
}

# evicted UNIT
evicted() {
  await "$1 ends" is_gone "$1"
  await "$1's eviction is logged" has_event "evicted +adopted/load-$1.service"
  has_one_event "evicted +adopted/load-$1.service"
}

# With no agent.

slice_cap() {
  systemctl start ullage_reclaimed.slice
  [[ $(<"$batch/memory.max") =~ ^[0-9]+$ ]] || fail "its memory.max is $(<"$batch/memory.max")"
  (($(cap_mib) < $(awk '/^MemTotal/ {print int($2 / 1024)}' /proc/meminfo))) || fail "its cap is above the machine's memory"
}

# With the whole machine as capacity, and default settings. Nothing here comes near a shortage.

# cap_falls_by MIB ORDER...: when a unit does these. The machine's own use drifts, and the cap moves by steps.
cap_falls_by() {
  adopt job
  start_unit service
  sleep 2
  local before
  before=$(cap_mib)
  order service "${@:2}"
  sleep 3
  await_cap $((before - $1 - 120)) $((before - $1 + 120))
}

# It follows the agent's start, whose own reads count as cache in use for a minute.
shared_once() { wait_seconds=120 cap_falls_by 400 "shared 400" "fork 2" "write 300 /var/tmp/load-log"; }
service_lazy_free() { cap_falls_by 0 "lazyfree 400"; }
service_locked() { cap_falls_by 300 "lock 300 /var/tmp/load-index"; }
service_pipes() { cap_falls_by 300 "pipes 300"; }
service_sockets() { cap_falls_by 300 "sockets 300"; }

read_cache() {
  adopt job
  start_unit service
  sleep 2
  local before
  before=$(cap_mib)
  order service "write 300 /var/tmp/load-table" "reread 3 /var/tmp/load-table"
  send service "reread 200 /var/tmp/load-table"
  await_cap $((before - 450)) $((before - 200))
}

standing_of() { echo "$(<"/proc/$1/oom_score_adj") $(cut -d' ' -f19 "/proc/$1/stat") $(ionice -p "$1")"; }
is_demoted() { [[ $(standing_of "$1") == "1000 19 idle" ]]; }

adopted_demoted() {
  adopt job
  (await "" is_demoted "$(pid_of job)") >/dev/null || fail "its OOM score, nice value and I/O class are $(standing_of "$(pid_of job)")"
}

half_killed() {
  local status=0
  ullage run --qos reclaimed --name pipeline --wait 1m --memory-limit 64Mi -- \
    sh -c '/opt/memory_load 60 "heap 200" </dev/null | (cat; sleep 15)' >/dev/null || status=$?
  ((status == 137)) || fail "it exited with $status"
  await "its end is logged" has_event "evicted +default/pipeline"
  has_one_event evicted
}

# With a capacity of 640 MiB, of which 32 are the reserve.

job_lazy_free() {
  adopt job
  start_service
  order job "heap 30" "lazyfree 350"
  order service "heap 350 60"
  spared job
  await_cap 200 290
}

# holder_goes ORDER
holder_goes() {
  adopt small
  adopt holder
  start_service
  order small "heap 20"
  order holder "$1"
  order service "heap 180" "heap 150 60"
  evicted holder
  spared small
}

job_locked() { holder_goes "lock 350 /var/tmp/load-model"; }
job_pipes() { holder_goes "pipes 350"; }
job_sockets() { holder_goes "sockets 350"; }

small_first() {
  adopt tiny
  adopt small
  adopt large
  start_service
  order tiny "heap 12"
  order small "heap 30"
  order large "heap 400"
  order service "heap 350 50"
  evicted large
  spared tiny small
}

left_shm() {
  adopt first
  adopt second
  adopt leaver
  start_service
  order first "heap 4"
  order second "heap 4"
  order leaver "write 400 /dev/shm/load-left"
  send leaver exit
  order service "heap 350 60"
  spared first second
  await "the memory is named" has_event stranded
  has_one_event stranded
  [[ -s /dev/shm/load-left ]] || fail "the file has been deleted"
}

oom_kills() { awk '$1 == "oom_kill" {print $2}' "$batch/memory.events"; }
unwritten_mib() { awk '/^file_(dirty|writeback) / {sum += $2} END {print int(sum / 1048576)}' "$batch/memory.stat"; }

dirty_pages() {
  local kills ratio
  kills=$(oom_kills) ratio=$(sysctl -n vm.dirty_ratio)
  # shellcheck disable=SC2064 # The value is known now.
  trap "sysctl -q vm.dirty_ratio=$ratio" EXIT
  sysctl -q vm.dirty_ratio=90
  adopt job -p 'IOWriteBandwidthMax=/dev/vda 2M'
  start_service
  order job "dirty 260 /var/tmp/load-output"
  sync -d /var/tmp/load-output &>/dev/null &
  order service "heap 480 100"
  local unwritten
  unwritten=$(unwritten_mib)
  spared job
  ((unwritten > 180)) || fail "the check is void: only $unwritten MiB were still to be written"
  systemctl set-property --runtime load-job 'IOWriteBandwidthMax=/dev/vda 1G'
  await_cap 60 160
  spared job
  (($(oom_kills) == kills)) || fail "the kernel killed within batch"
}

journal_says() { journalctl -q -u "$1" | grep -qF -- "$2"; }

evicted_unit() {
  adopt nightly -p "ExecStop=touch $loads/stopped" -p Restart=always
  start_service
  order nightly "heap 400"
  order service "heap 185"
  send service "heap 60 2"
  evicted nightly
  await "the unit has failed" systemctl -q is-failed load-nightly
  local reason
  reason=$(events evicted | grep -o 'to free .* and may hold')
  await "its own journal says '$reason'" journal_says load-nightly "$reason"
  [[ -e $loads/stopped ]] || fail "its stop command did not run"
  (($(wc -l <"$loads/nightly.pid") == 1)) || fail "it was restarted"
}

# With swap.

switch_swap_on() {
  [[ ! -e $swap_file ]] || return 0
  fallocate -l 1G $swap_file
  chmod 600 $swap_file
  mkswap -q $swap_file
  swapon $swap_file
}

swapped_kib() { awk '/^VmSwap/ {print $2}' "/proc/$(pid_of "$1")/status"; }

# A service swells until neither job fits beside it, and shrinks again. The second job is started by $1.
swell_and_shrink() {
  switch_swap_on
  start_job large
  "$1" small
  start_service
  order large "heap 260"
  order small "heap 140"
  order service "heap 150" "heap 370 15"
  spared large small
  (($(swapped_kib large) + $(swapped_kib small) > 250 << 10)) || fail "the jobs are not in swap"
  (($(swapped_kib service) == 0)) || fail "$(swapped_kib service) KiB of the service are in swap"
  has_event swapped || fail "no event says that a job was swapped"
  order service free
  await "a job is resumed" has_event resumed
  order large verify
  order small verify
  send large exit
  send small exit
  await "the large job ends" test -s "$loads/large.status"
  holds "$loads/large.status" 0
  holds "$loads/large.out" $'ready\ndone\nintact 260'
  holds "$loads/small.out" $'ready\ndone\nintact 140'
  ! has_event evicted || fail "a job was evicted"
}

swap_under_systemd() { swell_and_shrink adopt; }
swap_under_pressure() { swell_and_shrink start_job; }

# The arrangements that the checks run in.

enter() {
  batch=/sys/fs/cgroup/ullage_reclaimed.slice
  case $1 in
    machine) start_agent --metrics off >/dev/null ;;
    slice)
      echo 'capacity: {memory: 640Mi}' >/tmp/config.yaml
      start_agent --metrics off --config /tmp/config.yaml >/dev/null
      # Only Ullage's own workloads count against a slice. Each check's service joins this one, which saves a JVM.
      ullage run --name services --wait 1m -- sleep 1800 &
      eventually "the services' workload starts" is_running $! sleep >/dev/null
      services=$(cgroup_of $!) placeholder=$!
      ;;
    enclosure)
      # Here the kernel really runs short, so it would swap the service if Ullage were late.
      enter_enclosure
      ;;
  esac
}

leave() {
  [[ $1 != none ]] || return 0
  [[ $1 != slice ]] || kill "$placeholder"
  end_agent TERM
  ullage restore --evict &>>/tmp/agent.log
  [[ $1 != enclosure ]] || systemctl stop enclosure.slice
}

arrangement=none ran=0 failures=0

# run_check NAME ARRANGEMENT WHAT
run_check() {
  [[ -z ${MEMORY_CHECKS:-} || " ${MEMORY_CHECKS//,/ } " == *" $1 "* ]] || return 0
  if [[ $2 != "$arrangement" ]]; then
    leave "$arrangement"
    enter "$2"
    arrangement=$2
  fi
  first_line=$(($(wc -l </tmp/agent.log) + 1))
  local began=$SECONDS
  # In the background, since a shell that tests a command's status ignores the failures inside it.
  (trap - EXIT && "$1") &>/tmp/check.log &
  if wait $!; then
    echo "ok: $1: $3 ($((SECONDS - began)) s)"
  else
    echo "FAILED: $1: $3: $(tail -n 1 /tmp/check.log)"
    events '(evicted|failed|stranded|swapped|resumed)' | head -n 5 | sed 's/^/    /' >&2
    ((++failures))
  fi
  ((++ran))
  end_loads
  sleep 2 # The agent releases the loads, and lends their memory again.
}

cp /opt/ullage_reclaimed.slice $slice_file
systemctl daemon-reload
enter none

run_check slice_cap none "the packaged slice has a memory cap with no agent"
run_check shared_once machine "a service's shared memory counts once, and its cold file not at all"
run_check service_lazy_free machine "a service's MADV_FREE pages are lent"
run_check service_locked machine "a service's locked pages are not lent"
run_check service_pipes machine "a service's pipes are not lent"
run_check service_sockets machine "a service's sockets are not lent"
run_check read_cache machine "cache that a service reads is not lent"
run_check adopted_demoted machine "an adopted unit is the kernel's first victim, with batch's priorities"
run_check half_killed machine "a pipeline that the kernel half kills does not succeed"
run_check job_lazy_free slice "a job's MADV_FREE pages neither kill it nor raise the cap"
run_check job_locked slice "the job that holds locked pages is the victim"
run_check job_pipes slice "the job that holds pipes is the victim"
run_check job_sockets slice "the job that holds sockets is the victim"
run_check small_first slice "small jobs do not die just before the large one"
run_check left_shm slice "a file left in /dev/shm is named once, and kills no bystander"
run_check dirty_pages slice "lowering the cap over dirty pages kills nobody"
run_check evicted_unit slice "an evicted unit runs its stop command and fails, with the reason in its journal"
run_check swap_under_systemd slice "jobs wait in swap while a service swells, and then finish"
run_check swap_under_pressure enclosure "likewise under a real limit, with none of the service swapped"

leave "$arrangement"
[[ ! -e $swap_file ]] || { swapoff $swap_file && rm $swap_file; }
systemctl stop ullage_reclaimed.slice
rm $slice_file
systemctl daemon-reload
((ran > 0)) || fail "no check is named in MEMORY_CHECKS='$MEMORY_CHECKS'"
((failures == 0))
