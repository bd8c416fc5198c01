#!/usr/bin/env bash
# The chart's whole life, beside a kubelet that leaves the CPUs to Ullage.
# shellcheck source=scripts/test-node/cluster/setup.sh
. "$(dirname "$0")/setup.sh"
values=$checkout/examples/kubernetes/values.yaml

has_same_places() { places old db poller placed | diff - "$lab/places"; }
values_of() { guest "cd $(pod_cgroup "$1") && grep -H '' cpu.{idle,weight,max} memory.{high,max} {.,*.scope}/cpuset.{cpus,mems}.effective" | sed 's/.*scope//' | sort; }
# Two spinners on one of batch's CPUs, with the agent held still so that only the kernel ranks them.
outranks_batch() {
  guest "bash -s $(container_cgroup "$1") $(container_cgroup encode)" <<'END'
    pkill -STOP -f 'Main serve'
    cpu=$(grep -o '^[0-9]*' "$2/cpuset.cpus.effective")
    for cgroup; do timeout 60 sh -c "echo \$\$ >$cgroup/cgroup.procs && exec taskset -c $cpu md5sum /dev/zero" & done
    used() { awk '/^usage_usec/ { print $2 }' "$1/cpu.stat"; }
    sleep 2; service=$(used "$1") batch=$(used "$2"); sleep 4
    service=$(($(used "$1") - service)) batch=$(($(used "$2") - batch))
    spinners=$(jobs -rp | wc -l)
    kill $(jobs -p); pkill -CONT -f 'Main serve'
    echo "$spinners spinners on CPU $cpu: the service had $service us, and batch $batch"
    ((spinners == 2 && service > 3 * batch))
END
}

start_cluster
start_kubelet none None
eventually "the controllers run" kubectl get serviceaccount default
pod old 'main.resources.requests.cpu = "200m"'
pod humble .
pod steady 'main.resources.limits = {cpu: "900m", memory: "32Mi"}'
eventually "pods run before Ullage comes" runs old humble steady
values_of old >"$lab/old.before"
values_of humble >"$lab/humble.before"

install_chart
eventually "an observer follows the pods" agent_logged 'admitted +default/old'
check "and advertises nothing" shows '.status.capacity | keys | all(startswith("ullage") | not)' node node1
install_chart -f "$values" --set config.network.nics.eth0.speedMbps=1000 --set config.kubernetes.taints=true \
  --set config.eviction.load.coolDown=1s
eventually "NRI connects" agent_logged 'NRI is connected'
eventually "headroom is advertised" advertises
# This also waits for the watch, whose first event takes over a minute under emulation.
kubectl annotate pod steady ullage.io/qos=finest >/dev/null
eventually "a bad annotation gets an Event" has_event steady Refused

for name in guarded spare; do
  pod $name '.metadata.labels = {"spark-role": "executor", app: .metadata.name}
    | main.resources = {requests: {cpu: "100m", memory: "32Mi"}, limits: {cpu: "1500m", memory: "48Mi"}}'
done
pod driver '.metadata.labels["spark-role"] = "driver" | main.resources.requests.cpu = "10m"'
kubectl create poddisruptionbudget guarded --selector app=guarded --min-available 1 >/dev/null
sed 's#busybox:1#localhost/&#' "$checkout/examples/kubernetes/workloads.yaml" | kubectl apply -f - >/dev/null
eventually "the examples and the rule's pods run" runs guarded spare db encode poller
check "the rule has spared the driver" shows '.metadata.annotations == null or (.metadata.annotations | has("ullage.io/qos") | not)' pod driver
check "an executor keeps its own limit" node_holds "$(container_cgroup spare)/cpu.max" "150000 100000"
check "and is in the idle class" node_holds "$(pod_cgroup spare)/cpu.idle" 1
check "the dedicated pod had a core from its first instruction" printed db 'Cpus_allowed_list:.(2-3|4-5|6-7)$'
check "with memory of one node" printed db 'Mems_allowed_list:.[01]$'
check "and bandwidth" printed db ' eth0$'
check "the claim's pod had a core of node 1" printed poller 'Cpus_allowed_list:.(4-5|6-7)$'
for name in humble old steady; do
  check "batch ranks below $(kubectl get pod $name -o 'jsonpath={.status.qosClass}')" outranks_batch $name
done

kubectl delete pod steady --wait=false >/dev/null

# The chart's scheduler runs on the host, with the chart's configuration and rights.
helm template ullage "$checkout/deploy/helm/ullage" -n ullage --set image=x,scheduler.enabled=true,scheduler.image=x \
  -s templates/scheduler.yaml | sed 's/replicas: 1/replicas: 0/' | kubectl -n ullage apply -f - >/dev/null
sed "s/token: .*}}/token: $(kubectl -n ullage create token ullage-scheduler)}}/" "$KUBECONFIG" >"$lab/plane/scheduler.conf"
kubectl -n ullage get configmap ullage-scheduler -o 'jsonpath={.data.scheduler\.yaml}' >"$lab/plane/scheduler.yaml"
echo "clientConnection: {kubeconfig: $lab/plane/scheduler.conf}" >>"$lab/plane/scheduler.yaml"
"$checkout/scripts/ullage" scheduler --kubeconfig "$lab/plane/scheduler.conf" --lease ullage/ullage-scheduler &
kube-scheduler --config "$lab/plane/scheduler.yaml" --secure-port=0 &>"$lab/plane/second.log" &
for name in placed surplus; do
  pod $name '.spec.schedulerName = "ullage" | .metadata.annotations["ullage.io/qos"] = "dedicated"
    | main.resources.limits = {cpu: "2", memory: "32Mi"}'
  [[ $name == surplus ]] || eventually "a pod goes through the extender" runs placed
done
zone=$(kubectl get pod placed -o json | jq -r '.metadata.annotations["ullage.io/placement"] | fromjson | .containers.main | keys[0][5:]')
check "onto the prescribed zone, $zone" printed placed "Mems_allowed_list:.$zone\$"
check "no CPU is given twice" test "$(for name in db poller placed; do printed $name Cpus | cut -f2; done | sort | xargs)" = "2-3 4-5 6-7"
eventually "the others are left the rest" node_holds "$(container_cgroup old)/cpuset.cpus.effective" 0-1
kubectl delete pod surplus >/dev/null

places old db poller placed >"$lab/places"
guest 'systemctl daemon-reload'
check "a daemon-reload moves nobody" has_same_places
check "and leaves batch in the idle class" node_holds "$(pod_cgroup spare)/cpu.idle" 1
guest "pkill -KILL -f '[M]ain serve'; systemctl restart containerd kubelet"
control_plane stop apiserver
control_plane start apiserver
eventually "the agent comes back" shows '.items[0].status.containerStatuses[0] | .ready and .restartCount > 0' -n ullage pods -l app.kubernetes.io/component=agent
eventually "its slices are published again" shows '.items | length == 1' resourceslices
check "after four restarts no pod is lost or moved" has_same_places
check "and all still run" runs guarded spare encode

guest "for cgroup in $(container_cgroup guarded){,} $(container_cgroup spare) $(container_cgroup old){,,,,,,,,}; do
  timeout 200 sh -c \"echo \\\$\\\$ >\$cgroup/cgroup.procs; exec md5sum /dev/zero\" &>/dev/null & done"
eventually "an overloaded service squeezes batch" agent_logged 'squeezed +batch'
eventually "the budget refuses one eviction" has_event guarded EvictionRefused
eventually "the other pod is evicted" is_gone spare
check "with an Event" has_event spare Evicted
check "the first still runs" runs guarded
eventually "the node is tainted" shows 'any(.spec.taints[]?; .key == "ullage.io/load-pressure")' node node1
guest "pkill -KILL -f '[M]ain serve'; pkill -x md5sum"

helm uninstall ullage -n ullage --timeout 10m >/dev/null
guest 'systemctl daemon-reload'
check "after an uninstall, a service's values are as before" diff <(values_of old) "$lab/old.before"
check "batch has those of any BestEffort pod" diff <(values_of encode) "$lab/humble.before"
check "and a converted pod its own limit" node_holds "$(pod_cgroup guarded)/cpu.max" "150000 100000"
check "no taint is left" shows '.spec.taints == null' node node1
check "nor any reclaimed resource" shows '.status.capacity | keys | all(startswith("ullage.io/reclaimed") | not)' node node1
check "nor any report" shows '.items == []' resourceslices,noderesourcetopologies
check "and the pods run on" runs old db poller guarded encode

# With its driver gone, the kubelet cannot give a claim back.
kubectl delete pod poller --force &>/dev/null
kubectl delete pods --all --grace-period=1 >/dev/null
start_kubelet static Static
pod pinned 'main.resources.limits = {cpu: "2", memory: "32Mi"}'
install_chart -f "$values"
eventually "a static kubelet's CPUs are read" agent_logged 'default/pinned: as dedicated; main was given CPUs'
eventually "and reported with its policy" shows '(.attributes | from_entries | .topologyManagerPolicy == "single-numa-node" and .["ullage.io/allocator"] == null)
  and ([.zones[].resources[] | select(.name == "cpu").available | tonumber] | add == 5)' noderesourcetopology node1
eventually "and Ullage still lends" advertises
check "without moving that pod" node_holds "$(container_cgroup pinned)/cpuset.cpus" "$(printed pinned Cpus | cut -f2)"
helm uninstall ullage -n ullage --no-hooks >/dev/null
kubectl delete pods --all --grace-period=1 >/dev/null
guest 'systemctl stop kubelet; rm -rf /etc/default/kubelet /var/lib/ullage'
