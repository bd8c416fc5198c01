# shellcheck shell=bash
# Starts memory_load in each way that a server would, and gives it orders. A load's files in $loads have its name.
loads=/run/loads
mkdir -p $loads
enclosure=/sys/fs/cgroup/enclosure.slice enclosure_mib=640
# shellcheck disable=SC2016 # The load's own shell expands these. Each start adds a line to NAME.pid.
load_command=(sh -c 'echo $$ >>"$0.pid"; exec /opt/memory_load 240 <>"$0.in" >>"$0.out" 2>&1')

fail() { echo "$*" && exit 1; }

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + ${wait_seconds:-30}))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "waited in vain until $1"
    sleep 0.3
  done
}

pid_of() { head -n 1 "$loads/$1.pid"; }
lives() { ! has_ended "$(pid_of "$1")"; }
is_gone() { ! lives "$1"; }
answers_of() { wc -l <"$loads/$1.out"; }
has_answered_or_gone() { (($(answers_of "$1") > $2)) || is_gone "$1"; }

prepare_load() { mkfifo "$loads/$1.in" && : >"$loads/$1.out"; }
await_start() { wait_seconds=90 await "$1 starts" test -s "$loads/$1.out"; }

# start_unit NAME [SYSTEMD-RUN-OPTION...]: as load-NAME.service, which Ullage protects without being told of it.
start_unit() {
  prepare_load "$1"
  systemd-run -q --expand-environment=no -u "load-$1" "${@:2}" "${load_command[@]}" "$loads/$1"
  await_start "$1"
}

start_batch_unit() { start_unit "$1" --slice ullage_reclaimed.slice "${@:2}"; }

# start_job NAME [RUN-OPTION...]: through `ullage run`. Its exit status goes to NAME.status.
start_job() {
  prepare_load "$1"
  {
    local status=0
    ullage run --qos reclaimed --name "$1" --wait 1m "${@:2}" -- "${load_command[@]}" "$loads/$1" || status=$?
    echo $status >"$loads/$1.status"
  } &>"$loads/$1.log" &
  await_start "$1"
}

# start_in CGROUP NAME
start_in() {
  prepare_load "$2"
  (echo $BASHPID >"$1/cgroup.procs" && exec "${load_command[@]}" "$loads/$2") &>"$loads/$2.log" &
  await_start "$2"
}

# send NAME ORDER: does not wait.
send() { echo "$2" 1<>"$loads/$1.in"; }

# order NAME ORDER...: has each carried out, and fails if the load ends first.
order() {
  local each before
  for each in "${@:2}"; do
    before=$(answers_of "$1")
    send "$1" "$each"
    wait_seconds=90 await "$1 has done '$each'" has_answered_or_gone "$1" "$before"
    lives "$1" || fail "$1 ended at '$each', having said: $(tail -n 1 "$loads/$1.out")"
  done
}

# Starts an agent within a real limit on memory. Its services belong in $services.
# shellcheck disable=SC2034 # The tests read $batch.
enter_enclosure() {
  systemd-run -q -u enclosed --slice enclosure.slice -p Delegate=yes -p MemoryMax=${enclosure_mib}M -p DelegateSubgroup=service sleep 1800
  batch=$enclosure/enclosed.service/ullage-reclaimed services=$enclosure/enclosed.service/service
  eventually "the enclosure is ready" grep -q . "$services/cgroup.procs" >/dev/null
  echo '+cpu +cpuset +io +memory +pids' >$enclosure/enclosed.service/cgroup.subtree_control
  start_agent --metrics off --cgroup-root /enclosure.slice/enclosed.service >/dev/null
}

end_loads() {
  local pid
  while read -r pid; do
    ! grep -sqx memory_load "/proc/$pid/comm" || kill -9 "$pid" || true
  done < <(find $loads -name '*.pid' -exec cat {} +)
  systemctl stop 'load-*'
  systemctl reset-failed 'load-*'
  rm -rf "${loads:?}"/* /var/tmp/load-* /dev/shm/load-*
}
