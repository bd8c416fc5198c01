#!/usr/bin/env bash
# A node as a fleet has them: crun, a cgroupRoot and large reservations. It is upgraded, changed live, and run short of memory.
# shellcheck source=scripts/test-node/cluster/setup.sh
. "$(dirname "$0")/setup.sh"
values=$checkout/examples/kubernetes/values.yaml
released=5118d23
pods=/sys/fs/cgroup/kubelet.slice/kubelet-kubepods.slice

agent_container() { kubectl -n ullage get pods -l app.kubernetes.io/component=agent -o 'jsonpath={..containerID}'; }
has_condition() { shows "any(.status.conditions[]; .type == \"$1\" and .reason == \"$2\")" node node1; }

# load_pod NAME JQ: a pod that runs memory_load.
# shellcheck disable=SC2016 # The pod's shell expands that.
load_pod() {
  guest "mkdir -p /var/lib/loads; cd /var/lib/loads; rm -f $1.*; mkfifo $1.in"
  pod "$1" 'main += {image: "localhost/ullage:test", command: ["sh", "-c", "exec /load 1500 <>/loads/$0.in >/loads/$0.out", .metadata.name],
      volumeMounts: [{name: "load", mountPath: "/load"}, {name: "loads", mountPath: "/loads"}]}
    | .spec.volumes = [{name: "load", hostPath: {path: "/opt/memory_load"}}, {name: "loads", hostPath: {path: "/var/lib/loads"}}] | '"$2"
  eventually "$1 runs" guest "test -s /var/lib/loads/$1.out"
}

# order NAME ORDER
order() {
  local answers
  answers=$(guest "cd /var/lib/loads; wc -l <$1.out; echo '$2' 1<>$1.in")
  eventually "$1 does: $2" guest "((\$(wc -l </var/lib/loads/$1.out) > $answers))"
}

lost_pages() { guest "awk '/^(pgmajfault|workingset_refault_file) / { n += \$2 } END { print n }' $(pod_cgroup "$1")/memory.stat"; }

# The pods get 1 GiB in all. The huge pages of an earlier test would come out of that.
guest 'bash -e' <<'END'
  systemctl stop kubelet containerd
  echo 0 >/proc/sys/vm/nr_hugepages
  cp /etc/containerd/config.toml /etc/kubernetes/kubelet.yaml /root/
  sed -i 's#SystemdCgroup = true#&\n      BinaryName = "/usr/bin/crun"#' /etc/containerd/config.toml
  reserved=$(awk '/^MemTotal/ { print int($2 / 1024) - 1024 - 256 }' /proc/meminfo)
  sed -i "s#^systemReserved:.*#systemReserved: {memory: ${reserved}Mi}\ncgroupRoot: /kubelet#" /etc/kubernetes/kubelet.yaml
  systemd-run -q -u kubelet-root --slice kubelet.slice -p Delegate=yes sleep infinity
  echo +hugetlb | tee /sys/fs/cgroup/{.,kubelet.slice}/cgroup.subtree_control >/dev/null
END
start_cluster
start_kubelet none None
eventually "the controllers run" kubectl get serviceaccount default

rm -rf "$lab/released"
git -C "$checkout" archive --prefix released/ "$released:deploy/helm/ullage" | tar x -C "$lab"
# That chart has no quota of its own for the agents' priority.
helm install ullage "$lab/released" -n ullage --create-namespace -f "$values" "${chart_options[@]}" --set priorityClassName= >/dev/null
eventually "the released chart lends" advertises
pod old 'main.resources.requests.cpu = "200m"'
pod db '.metadata.annotations["ullage.io/qos"] = "dedicated" | main.resources.limits = {cpu: "2", memory: "32Mi"}'
pod early '.metadata.labels["spark-role"] = "executor" | main.resources = {requests: {cpu: "100m"}, limits: {cpu: "1500m"}}'
eventually "pods run under crun, below the kubelet's root" runs old db early
check "the dedicated pod had a core from its first instruction" printed db 'Cpus_allowed_list:.(2-3|4-5|6-7)$'
# Batch's CPUs follow the busy cores, so of that pod only the container counts.
fixed_places() { places old db && places early | cut -d' ' -f1,2; }
fixed_places >"$lab/places"

agent=$(agent_container)
helm upgrade ullage "$checkout/deploy/helm/ullage" -n ullage --reuse-values --set controller.replicas=1,priorityClassName=system-node-critical >/dev/null
eventually "the upgraded agent reports" has_condition UllageAgentReady Lending
check "from a new container" test "$(agent_container)" != "$agent"
check "the upgrade has moved no pod" diff <(fixed_places) "$lab/places"
check "a pod of the released rule is still batch" node_holds "$(pod_cgroup early)/cpu.idle" 1
check "with its own limit" node_holds "$(container_cgroup early)/container/cpu.max" "150000 100000"
eventually "the controller is ready" kubectl -n ullage rollout status deployment/ullage-controller --timeout=10s
kubectl delete pod db >/dev/null
eventually "a cpuset under crun widens again" node_holds "$(container_cgroup old)/container/cpuset.cpus.effective" 0-7

agent=$(agent_container)
change_chart() { helm upgrade ullage "$checkout/deploy/helm/ullage" -n ullage --reuse-values "$@" >/dev/null; }
change_chart --set lending=false,controller.replicas=0 --set-json 'pools=[{"name": "canary", "nodeSelector": {"pool": "canary"}, "lending": true}]'
eventually "lending ends" has_condition UllageAgentReady Observing
check "and batch has its own values back" node_holds "$(pod_cgroup early)/cpu.idle" 0
kubectl label node node1 pool=canary >/dev/null
eventually "the node lends as soon as it is in a pool that does" node_holds "$(pod_cgroup early)/cpu.idle" 1
change_chart --set config.guard.interval=soon
eventually "a bad setting is shown on the Node" has_condition UllageSettingsValid Refused
change_chart --set config.guard.interval=100ms
eventually "until it is mended" has_condition UllageSettingsValid Applied
check "all with no restart" test "$(agent_container)" = "$agent"
"$checkout/scripts/ullage" cluster

load_pod web 'main.resources.requests.memory = "600Mi"'
order web "write 100 /loads/table"
order web "reread 3 /loads/table"
eventually "headroom is advertised" advertises
load_pod job '.metadata.labels = {"spark-role": "executor", app: "job"} | main.resources.requests = {cpu: "100m", memory: "32Mi"}'
check "a batch pod is the OOM killer's first choice" node_holds "/proc/\$(head -n 1 $(container_cgroup job)/container/cgroup.procs)/oom_score_adj" 1000
kubectl create poddisruptionbudget job --selector app=job --min-available 1 >/dev/null
order job "heap 350 40"
before=$(lost_pages web)
order web "heap 450 15"
order web "reread 3 /loads/table"
eventually "the batch pod ends in spite of its budget" is_gone job
check "and Ullage says why" agent_logged 'evicted +default/job.*memory cannot wait'
lost=$(($(lost_pages web) - before))
check "the service lives" shows '.status.containerStatuses[0] | .ready and .restartCount == 0' pod web
check "with $lost major faults and refaults" test "$lost" -lt 1000
check "and the kernel has killed nothing" guest "grep -x 'oom_kill 0' $pods/memory.events"

peak=$(guest "awk '/^VmHWM/ { print int(\$2 / 1024) }' /proc/\$(pgrep -f '[M]ain serve')/status")
check "the agent's memory has peaked at $peak MiB" test "$peak" -le 192

helm uninstall ullage -n ullage --timeout 10m >/dev/null
check "an uninstall leaves nothing on the Node" shows '.status | tostring | test("ullage.io/reclaimed|Ullage") | not' node node1
kubectl delete pods --all --grace-period=1 >/dev/null
guest 'systemctl stop kubelet containerd kubelet.slice; mv /root/config.toml /etc/containerd/; mv /root/kubelet.yaml /etc/kubernetes/
  rm -rf /etc/default/kubelet /var/lib/ullage /var/lib/loads'
