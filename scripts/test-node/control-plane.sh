#!/usr/bin/env bash
# control-plane.sh DIRECTORY API-PORT ETCD-PORT ETCD-PEER-PORT [1.30]: an empty cluster on loopback, with
# DIRECTORY/admin.conf. What service accounts write is listed in DIRECTORY/audit.log.
# It prints "ready", takes commands on stdin, prints "done" after each, and ends everything when stdin closes:
#   start NAME, stop NAME    NAME is apiserver, scheduler or controller-manager
set -euo pipefail
# shellcheck source=scripts/lib/checkout.sh
. "$(dirname "$0")/../lib/checkout.sh"
PATH=$kubernetes/bin:$PATH
features=(--feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true)
[[ -z ${5:-} ]] || PATH=$kubernetes-$5/bin:$PATH features=()
port=$2 etcd=http://127.0.0.1:$3 peer=http://127.0.0.1:$4
declare -A pids
mkdir -p "$1"
cd "$1"
trap 'kill -9 "${pids[@]}" 2>/dev/null; wait 2>/dev/null' EXIT

openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test \
  -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" >tokens.csv
cat >admin.conf <<END
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://127.0.0.1:$port", certificate-authority-data: $(base64 -w0 tls.crt)}}]
users: [{name: test, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
END

# As on GKE, a pod of a critical priority needs a quota that covers it.
cat >admission.yaml <<END
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}]
END
cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"], verbs: [create, update, patch, delete, deletecollection]}]
END

launch() {
  "${@:2}" </dev/null >>"$1.log" 2>&1 &
  pids[$1]=$!
}

# The API server never dials a node, since none has an ExternalDNS address. Nothing taints a slow or made-up node.
start() {
  case $1 in
    apiserver)
      launch "$1" kube-apiserver --etcd-servers="$etcd" --bind-address=127.0.0.1 --secure-port="$port" \
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --kubelet-preferred-address-types=ExternalDNS \
        --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
        --service-account-key-file=tls.key --service-account-signing-key-file=tls.key --service-account-issuer=test \
        --service-cluster-ip-range=10.96.0.0/24 --allow-privileged --disable-admission-plugins=TaintNodesByCondition \
        --admission-control-config-file=admission.yaml --audit-policy-file=audit.yaml --audit-log-path=audit.log \
        "${features[@]}"
      timeout 120 sh -c "until kubectl --kubeconfig admin.conf --cache-dir cache get --raw /readyz; do
        kill -0 ${pids[$1]} && sleep 0.3 || exit; done" &>/dev/null ||
        { tail -n 20 apiserver.log >&2 && exit 1; }
      ;;
    scheduler) launch "$1" kube-scheduler --kubeconfig=admin.conf --leader-elect=false --secure-port=0 ;;
    controller-manager)
      launch "$1" kube-controller-manager --kubeconfig=admin.conf --leader-elect=false --secure-port=0 \
        --service-account-private-key-file=tls.key --root-ca-file=tls.crt --flex-volume-plugin-dir=volumes \
        --controllers='*,-node-lifecycle-controller,-taint-eviction-controller'
      ;;
  esac
}

stop() {
  kill -9 "${pids[$1]}"
  wait "${pids[$1]}" 2>/dev/null || true
  unset "pids[$1]"
}

launch etcd etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
  --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
start apiserver
echo ready
while read -r command name; do
  if [[ $command == start ]]; then start "$name"; else stop "$name"; fi
  echo "done"
done
