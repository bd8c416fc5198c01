#!/usr/bin/env bash
# The real kubelet is the judge: it and `ullage plan` get the same pods in the same order, and must agree.
# shellcheck source=scripts/test-node/tests/checks.sh
. "$(dirname "$0")/checks.sh"
tests=$(dirname "$0") manifests=/etc/kubernetes/manifests root=/var/lib/kubelet
[[ -e /etc/kubernetes/base.yaml ]] || cp /etc/kubernetes/kubelet.yaml /etc/kubernetes/base.yaml

pods() { curl -sfk https://127.0.0.1:10250/pods; }
is_decided() { pods | jq -e --arg name "$1-node1" 'any(.items[]?; .metadata.name == $name and (.status.reason or .status.containerStatuses))'; }
all_settled() { pods | jq -e 'all(.items[]?; .status.phase == "Failed" or (.status.containerStatuses // [{}] | all(.state.running)))'; }
no_pods_left() { ! compgen -G '/sys/fs/cgroup/kubepods.slice/*/*/*.scope' && ! compgen -G '/sys/fs/cgroup/kubepods.slice/*/*.scope'; }
has_gadgets() { jq -e '.Data.RegisteredDevices["example.com/gadget"] | length == 3' $root/device-plugins/kubelet_internal_checkpoint; }

# start_kubelet SETTING...: each is a line of YAML, which replaces any with the same key.
start_kubelet() {
  local setting
  cp /etc/kubernetes/base.yaml /etc/kubernetes/kubelet.yaml
  for setting; do
    sed -i "/^${setting%%:*}:/d" /etc/kubernetes/kubelet.yaml
    echo "$setting" >>/etc/kubernetes/kubelet.yaml
  done
  rm -f $root/*_manager_state $root/device-plugins/* /tmp/pods.json
  systemctl restart kubelet
  eventually "a kubelet starts with: $*" test -S $root/device-plugins/kubelet.sock
  start_gadgets $root/device-plugins
  eventually "the test's device plugin registers with it" has_gadgets
  eventually "it answers" pods
}

stop_kubelet() {
  rm -f $manifests/*
  eventually "its pods go" no_pods_left
  kill "$gadgets"
  systemctl stop kubelet
}

# pod NAME CONTAINER...: see pod.jq for the form of a container.
pod() {
  jq -nc -f "$tests/pod.jq" --args "$@" | tee -a /tmp/pods.json >/tmp/pod.json
  mv /tmp/pod.json "$manifests/$1.json"
  eventually "the kubelet decides on $1" is_decided "$1"
}

# The files of a cgroup that are compared, as a JSON object.
files_of() {
  (cd "$1" && grep -H '' "${@:2}") | jq -Rn '[inputs | capture("(?<key>[^:]*):(?<value>.*)")] | from_entries'
}

# One object for each pod, as plan.jq makes them of a plan.
observe_kubelet() {
  local name uid directory container id
  # A static pod is critical, so where another would be OutOfcpu it fails to preempt for that resource.
  pods | jq -c '.items[] | select(.status.phase == "Failed") | {name: (.metadata.name | rtrimstr("-node1")),
    reason: ((.status.message | capture("preempt.*res: (?<resource>[^,]*)") | "OutOf\(.resource)") // .status.reason)}'
  pods | jq -r '.items[] | select(.status.phase != "Failed") | "\(.metadata.name) \(.metadata.uid)"' | while read -r name uid; do
    directory=$(find /sys/fs/cgroup/kubepods.slice -maxdepth 2 -name "*pod$uid.slice")
    pods | jq -r --arg uid "$uid" '.items[] | select(.metadata.uid == $uid) | .status | (.containerStatuses + .initContainerStatuses)[]
      | select(.state.running) | "\(.name) \(.containerID | ltrimstr("containerd://"))"' | while read -r container id; do
      files_of "$directory/cri-containerd-$id.scope" cpuset.{cpus,mems}.effective cpu.{max,weight} memory.max |
        jq --arg name "$container" --argjson score "$(<"/proc/$(head -n 1 "$directory/cri-containerd-$id.scope/cgroup.procs")/oom_score_adj")" \
          --argjson nodes "$(jq --arg uid "$uid" --arg name "$container" '[.Data.PodDeviceEntries[]? | select(.PodUID == $uid and .ContainerName == $name)
            | .DeviceIDs | to_entries[] | .key as $node | .value[] | $node] | sort' $root/device-plugins/kubelet_internal_checkpoint)" \
          '{($name): (. + {$score, $nodes})}'
    done | jq -sc --arg name "${name%-node1}" --arg parent "$(dirname "${directory#/sys/fs/cgroup/}")" \
      --argjson own "$(files_of "$directory" cpu.{max,weight} memory.max pids.max)" '{$name, $parent, $own, containers: add}'
  done
}

# To a container that is on both nodes all devices are equal, and the kubelet then picks as it pleases.
comparable() { jq -S 'walk(if type == "object" and .["cpuset.mems.effective"] == "0-1" then .nodes |= length else . end)'; }
agrees() { diff <(observe_kubelet | jq -s 'sort_by(.name)' | comparable) <(jq -f "$tests/plan.jq" /tmp/plan.json | comparable); }

judge() {
  eventually "its pods run" all_settled
  jq -s '{kind: "List", items: .}' /tmp/pods.json |
    ullage plan --kubelet-config /etc/kubernetes/kubelet.yaml --devices example.com/gadget=0,1,1 -f - -o json >/tmp/plan.json || true
  jq -r '.pods[] | "    \(.name): \(.reason // ([.containers[] | "\(.cpus) on \(.mems)"] | join(", ")))"' /tmp/plan.json
  eventually "plan agrees with the kubelet" agrees
}

# The same pods under the agent, whose files should be the kubelet's down to the last.
judge_cgroups() {
  local state name ours theirs
  local files=(cpu.max memory.{max,min,high,swap.max,oom.group} hugetlb.2MB.max)
  for state in cpu_manager_state memory_manager_state device-plugins/kubelet_internal_checkpoint; do
    check "the checksum of its $state is understood" ullage checkpoint verify $root/$state
  done
  sed -n '/^cgroupDriver/,/^podPidsLimit/p; /^imageGC/,$p' /etc/kubernetes/kubelet.yaml | grep -vE '^(imageGC|runtimeRequest)' >/tmp/config.yaml
  start_agent --config /tmp/config.yaml
  ullage checkpoint import $root/{cpu,memory}_manager_state $root/device-plugins/kubelet_internal_checkpoint >/dev/null
  check "its state is imported, and exported with the same checksum" \
    test "$(ullage checkpoint export --format kubelet-cpu | jq .checksum)" = "$(jq .checksum $root/cpu_manager_state)"
  check "and the same memory on each node" diff <(ullage checkpoint export --format kubelet-memory | jq -S '.machineState[].memoryMap') \
    <(jq -S '.machineState[].memoryMap' $root/memory_manager_state)
  ullage get -o json | jq -r '.pods[].name' | xargs ullage delete >/dev/null
  jq -s '{kind: "List", items: map(select(.metadata.name | IN($ARGS.positional[])))}' /tmp/pods.json --args "$@" | ullage apply -f - -o json >/tmp/applied.json
  for name; do
    ours=/sys/fs/cgroup/$(jq -r --arg name "$name" '.pods[] | select(.name == $name) | .cgroup.path' /tmp/applied.json)
    theirs=$(find /sys/fs/cgroup/kubepods.slice -maxdepth 2 -name "*pod$(pods | jq -r --arg name "$name-node1" '.items[] | select(.metadata.name == $name) | .metadata.uid').slice")
    check "the files of $name are the kubelet's" diff <(files_of "$ours" "${files[@]}" cpu.weight pids.max) <(files_of "$theirs" "${files[@]}" cpu.weight pids.max)
    theirs+=/cri-containerd-$(pods | jq -r --arg name "$name-node1" '.items[] | select(.metadata.name == $name) | .status.containerStatuses[0].containerID[13:]').scope
    ullage run --pod "$name" -- sleep 600 &
    eventually "a command runs in it" is_running $! sleep
    check "with its container's files" diff <(files_of "$(cgroup_of $!)" "${files[@]}") <(files_of "$theirs" "${files[@]}")
  done
  check "so are the tree's limits" diff <(files_of /sys/fs/cgroup/ullage.slice memory.max pids.max hugetlb.2MB.max) \
    <(files_of /sys/fs/cgroup/kubepods.slice memory.max pids.max hugetlb.2MB.max)
  check "and the classes' weights" diff <(cat /sys/fs/cgroup/ullage.slice/ullage-b*/cpu.weight) <(cat /sys/fs/cgroup/kubepods.slice/kubepods-b*/cpu.weight)
  ullage delete "$@"
  end_agent TERM
}

give_huge_pages
systemctl start containerd
ctr -n k8s.io images import /mnt/host/busybox.tar >/dev/null

start_kubelet 'topologyManagerPolicy: single-numa-node' 'featureGates: {MemoryQoS: true}'
pod two 'cpu=2 memory=256Mi hugepages-2Mi=8Mi'
pod burst 'cpu=250m/1 memory=100Mi/300Mi'
pod gadgets 'cpu=1 memory=64Mi example.com/gadget=2'
pod four 'cpu=4 memory=64Mi'
pod reuse 'init cpu=2 memory=128Mi' 'cpu=2 memory=64Mi'
pod idle ''
pod half 'cpu=500m memory=64Mi' 'cpu=500m memory=64Mi'
pod greedy 'cpu=7/ memory=64Mi/'
judge
judge_cgroups two burst idle
stop_kubelet

start_kubelet 'topologyManagerPolicy: restricted' 'topologyManagerScope: pod' 'cpuManagerPolicyOptions: {full-pcpus-only: "true"}'
pod odd 'cpu=1 memory=64Mi'
pod mixed 'cpu=6 memory=64Mi'
pod pair 'sidecar cpu=2 memory=64Mi' 'cpu=2 memory=64Mi'
pod whole 'pod cpu=500m memory=256Mi' 'cpu=100m/' ''
pod last 'cpu=2 memory=64Mi example.com/gadget=1'
pod none 'cpu=2 memory=64Mi'
judge
stop_kubelet

start_kubelet 'topologyManagerPolicy: best-effort'
pod wide 'cpu=1 memory=3500Mi'
pod grouped 'cpu=3 memory=64Mi example.com/gadget=1'
pod split 'cpu=2 memory=64Mi'
pod large 'cpu=100m/ memory=2Gi/'
pod many 'cpu=3 memory=64Mi'
judge
stop_kubelet

start_kubelet 'topologyManagerPolicy: none' 'memoryManagerPolicy: None' 'cpuCFSQuota: false' \
  'cpuManagerPolicyOptions: {distribute-cpus-across-numa: "true", strict-cpu-reservation: "true"}'
pod spread 'cpu=5 memory=64Mi'
pod rest 'cpu=100m/200m memory=1Gi/'
pod three 'cpu=3 memory=64Mi'
pod one 'cpu=1 memory=64Mi'
judge
stop_kubelet
systemctl stop containerd kubepods.slice
mv /etc/kubernetes/base.yaml /etc/kubernetes/kubelet.yaml
