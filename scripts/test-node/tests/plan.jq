# A plan as the kubelet's cgroups should show it.
def limits: {"cpu.max": "\(.cpuQuotaUsec // "max") \(.cpuPeriodUsec)", "memory.max": "\(.memoryLimitBytes // "max")"};

# The node's runc is older than the curve that Ullage and later runtimes use for containers.
def linear_weight: "\(1 + ((.cpuShares - 2) * 9999 / 262142 | floor))";

.pods | sort_by(.name) | map(if .admitted | not then {name, reason} else {
  name,
  parent: (.cgroup.path | sub("/[^/]*$"; "")),
  own: (.cgroup | limits + {"cpu.weight": "\(.cpuWeight)", "pids.max": "\(.pidsLimit)"}),
  containers: (.containers | map(select(.role != "init") | {(.name): ((.cgroup | limits + {"cpu.weight": linear_weight}) + {
    "cpuset.cpus.effective": .cpus, "cpuset.mems.effective": .mems, score: .oomScoreAdj, nodes: ([.devices[].numaNodes] | sort)
  })}) | add)
} end)
