#!/usr/bin/env bash
# Who loses what when a service grows into batch's memory: under the kernel alone, systemd-oomd, earlyoom and Ullage.
# It prints a row for each, and fails if Ullage lets the service or the kernel's OOM killer come into it.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
# shellcheck source=scripts/test-node/tests/loads.sh
. "$(dirname "$0")/loads.sh"

# Each job's CPU-seconds, by its MiB. Neither the largest nor the smallest has done the most or the least work.
work=([200]=4 [130]=5 [80]=1 [50]=2 [30]=3)
# The jobs rest while the service grows: the host cannot tell a guest's idle class, and would starve the killers for it.
mib_per_second=10
# Ullage keeps as much by default.
reserve_mib=32
# MemAvailable leaves out the pages on each CPU's own list. With long lists, earlyoom would see the growth too late.
sysctl -qw vm.percpu_pagelist_high_fraction=100000

# Each rival has its jobs at the lowest priority and the highest OOM score, and watches as closely as it can.
enter() {
  if [[ $1 == ullage ]]; then
    enter_enclosure
    return
  fi
  systemctl set-property --runtime enclosure.slice "MemoryMax=${enclosure_mib}M"
  systemctl start enclosure.slice
  case $1 in
    systemd-oomd)
      # With no swap there is no pressure to act on until the kernel kills, unless MemoryHigh makes some.
      mkdir -p /run/systemd/oomd.conf.d
      printf '[OOM]\nDefaultMemoryPressureDurationSec=1s\n' >/run/systemd/oomd.conf.d/quick.conf
      systemctl start systemd-oomd
      systemctl set-property --runtime enclosure.slice "MemoryHigh=$((enclosure_mib - reserve_mib))M" \
        ManagedOOMMemoryPressure=kill ManagedOOMMemoryPressureLimit=1%
      eventually "systemd-oomd watches" sh -c 'oomctl | grep enclosure.slice' >/dev/null
      ;;
    earlyoom)
      # It knows only the machine's memory, so its threshold is where the enclosure has the reserve left.
      # It compares a share of MemAvailable plus AnonPages. Its -M becomes a share of MemTotal, and so acts too late.
      local percent
      percent=$(awk -v room=$(((enclosure_mib - reserve_mib) << 10)) '/^MemAvailable/ {free = $2} /^AnonPages/ {used = $2}
        END {print 100 * (free - room) / (free + used)}' /proc/meminfo)
      systemd-run -q -u rival-earlyoom earlyoom -r 0 -s 100 -m "$percent"
      ;;
  esac
}

leave() {
  end_loads
  case $1 in
    ullage) end_agent TERM && ullage restore --evict &>>/tmp/agent.log ;;
    systemd-oomd) systemctl stop systemd-oomd.socket systemd-oomd ;;
    earlyoom) systemctl stop rival-earlyoom ;;
  esac
  systemctl stop enclosure.slice
  systemctl -q revert enclosure.slice
}

start_loads() {
  local mib
  if [[ $1 == ullage ]]; then
    start_in "$services" service
  else
    start_unit service --slice enclosure.slice -p ManagedOOMPreference=omit
  fi
  # systemd-oomd acts only where the kernel has lately scanned pages, so there must be some cache to scan.
  order service "write 8 /var/tmp/load-cache"
  for mib in "${!work[@]}"; do
    if [[ $1 == ullage ]]; then
      start_job "job$mib"
    else
      start_unit "job$mib" --slice enclosure.slice -p CPUWeight=idle -p OOMScoreAdjust=1000
    fi
    order "job$mib" "heap $mib" "work ${work[mib]}"
  done
}

# play ARM MIB: the service grows by that much.
play() {
  local victims=() lost=0 all=0 mib began answers kills fate=lives
  enter "$1"
  start_loads "$1"
  began=$SECONDS answers=$(answers_of service)
  send service "heap $2 $mib_per_second"
  until has_answered_or_gone service "$answers" || ((SECONDS - began > 120)); do
    sleep 0.5
  done
  (($(answers_of service) > answers)) || fate=stuck
  lives service || fate=killed
  for mib in "${!work[@]}"; do
    all=$((all + work[mib]))
    lives "job$mib" || { victims+=("$mib") && lost=$((lost + work[mib])); }
  done
  kills=$(awk '$1 == "oom_kill" {print $2}' "$enclosure/memory.events")
  row "$1" "$2" "${victims[*]:--}" "$kills" "$lost of $all" $((SECONDS - began)) "$fate"
  [[ $1 != ullage || ($fate == lives && $kills == 0 && ${#victims[@]} -gt 0) ]] || fail "Ullage did not make the room"
  leave "$1"
}

row() { printf '%-13s %-7s %-16s %-10s %-12s %-10s %s\n' "$@"; }

row ARM GROWTH VICTIMS BY-KERNEL LOST-CPU-S GROWN-IN-S SERVICE
for growth in 180 380; do
  for arm in kernel systemd-oomd earlyoom ullage; do
    play $arm $growth
  done
done
sysctl -qw vm.percpu_pagelist_high_fraction=0
