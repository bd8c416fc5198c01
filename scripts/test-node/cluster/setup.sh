# shellcheck shell=bash
# What the tests of a whole cluster share. They run on the host, with the control plane, and the guest is its one node.
set -euo pipefail
# shellcheck source=scripts/lib/checkout.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/checkout.sh"
# shellcheck source=scripts/test-node/node.sh
. "$checkout/scripts/test-node/node.sh"
# shellcheck source=scripts/test-node/tests/asserts.sh
. "$checkout/scripts/test-node/tests/asserts.sh"
export PATH=$kubernetes/bin:$PATH KUBECONFIG=$lab/plane/admin.conf KUBECACHEDIR=$lab/plane/cache
patience=300
chart_options=(--set image=localhost/ullage:test --set apiServer=127.0.0.1:26443 --set config.guard.interval=100ms --set config.reservedSystemCPUs=0-1)

has_node_died() { has_emulation_failed 2>/dev/null; }

control_plane() {
  echo "$@" >&"${plane[1]}"
  read -r _ <&"${plane[0]}"
}

tell_of_failure() {
  kubectl get pods -A -o wide || true
  kubectl get events -A --field-selector type=Warning || true
  guest 'tail -n 40 /var/log/pods/ullage_*/*/*.log' || true
}

# The image, on a Debian that is made here so that no registry is asked.
build_agent_image() {
  export STORAGE_DRIVER=vfs BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$lab/storage.conf
  printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/images"\nrunroot = "%s/images.run"\n' "$lab" "$lab" >"$lab/storage.conf"
  need_tools buildah:buildah
  if ! buildah inspect localhost/debian &>/dev/null; then
    mmdebstrap --mode=root --variant=apt --skip=chroot/mount --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' \
      trixie "$lab/debian.tar" "deb $(debian_mirror) trixie main" &>"$lab/mmdebstrap.log"
    local container
    container=$(buildah from scratch)
    buildah add -q "$container" "$lab/debian.tar" / >/dev/null
    buildah commit -q --rm "$container" localhost/debian >/dev/null
  fi
  "$checkout/scripts/package" --image localhost/ullage:test --base localhost/debian &>"$lab/image.log" || { tail "$lab/image.log" && false; }
  rm -f "$lab/share/agent.tar"
  buildah push -q localhost/ullage:test "docker-archive:$lab/share/agent.tar:localhost/ullage:test"
}

# start_kubelet CPU-POLICY MEMORY-POLICY
start_kubelet() {
  guest "cd /etc/kubernetes; systemctl stop kubelet; rm -f /var/lib/kubelet/*_manager_state
    sed -i 's/^cpuManagerPolicy:.*/cpuManagerPolicy: $1/; s/^memoryManagerPolicy:.*/memoryManagerPolicy: $2/' kubelet.yaml
    systemctl start kubelet"
  eventually "a kubelet with the CPU policy $1 is ready" kubectl wait --for=condition=Ready node/node1 --timeout=5s
}

start_cluster() {
  rm -rf "$lab/plane"
  coproc plane { exec "$checkout/scripts/test-node/control-plane.sh" "$lab/plane" 26443 22379 22380; }
  trap '(($? == 0)) || tell_of_failure; jobs -p | xargs -r kill 2>/dev/null' EXIT
  read -r _ <&"${plane[0]}"
  control_plane start scheduler
  control_plane start controller-manager
  "${node_ssh[@]}" -N -R 26443:127.0.0.1:26443 root@127.0.0.1 2>/dev/null &
  guest 'cat >/etc/kubernetes/kubelet.conf; echo KUBELET_ARGS=--kubeconfig=/etc/kubernetes/kubelet.conf >/etc/default/kubelet' <"$KUBECONFIG"
  # shellcheck disable=SC2016
  guest 'systemctl start containerd; for image in busybox agent; do ctr -n k8s.io images import /mnt/host/$image.tar >/dev/null; done'
}

# install_chart OPTION...
install_chart() {
  helm upgrade --install ullage "$checkout/deploy/helm/ullage" -n ullage --create-namespace "${chart_options[@]}" \
    --set controller.replicas=0 "$@" >/dev/null
  eventually "the agent is ready" kubectl -n ullage rollout status ds/ullage --timeout=10s
}

# pod NAME JQ: a pod that sleeps, changed by a jq program in which .spec.containers[0] is called main.
pod() {
  jq -n --arg name "$1" 'def main: .spec.containers[0]; {apiVersion: "v1", kind: "Pod", metadata: {name: $name}, spec:
    {terminationGracePeriodSeconds: 1, containers: [{name: "main", image: "localhost/busybox:1",
      command: ["sh", "-c", "grep _allowed_list /proc/self/status; exec sleep 3600"]}]}} | '"$2" | kubectl apply -f - >/dev/null
}

shows() { kubectl get "${@:2}" -o json | jq -e "$1"; }
runs() { kubectl wait --for=condition=Ready --timeout=5s "${@/#/pod/}"; }
is_gone() { [[ -z $(kubectl get pod "$1" --ignore-not-found -o name) ]]; }
has_event() { shows 'any(.items[]; .source.component == "ullage")' events --field-selector "involvedObject.name=$1,reason=$2"; }
printed() { guest "cat /var/log/pods/default_$1_*/main/0.log" | grep -E "$2"; }
agent_logged() { guest 'cat /var/log/pods/ullage_ullage-*/agent/*.log' | grep -E "$1"; }
pod_cgroup() { guest "find /sys/fs/cgroup -maxdepth 4 -name '*$(kubectl get pod "$1" -o 'jsonpath={.metadata.uid}' | tr - _).slice'"; }
container_cgroup() {
  echo "$(pod_cgroup "$1")/cri-containerd-$(kubectl get pod "$1" -o 'jsonpath={.status.containerStatuses[0].containerID}' | cut -d/ -f3).scope"
}
node_holds() { [[ $(guest "cat $1") == "$2" ]] || { guest "grep -H '' $1" && false; }; }
advertises() { shows '.status.allocatable["ullage.io/reclaimed-millicpu"] | . != null and . != "0"' node node1; }

# places POD...: each one's container, and where that runs.
places() {
  local name
  for name; do
    echo "$name $(kubectl get pod "$name" -o 'jsonpath={.status.containerStatuses[0].containerID}')" \
      "$(guest "cat $(container_cgroup "$name")/cpuset.{cpus,mems}.effective" | xargs)"
  done
}
