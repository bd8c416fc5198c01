# What `scripts/package --image` built. It is required.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# While this is false the agents only observe: they change no cgroup, advertise nothing and evict nobody.
lending: false

# The agent's configuration file. A change to this, to lending or to pools restarts no pod.
config: {}

# A node is in the first pool all of whose labels it has, and otherwise in "default". For example:
#   - name: canary
#     nodeSelector: {pool: canary}
#     lending: true                          # Otherwise as above.
#     config: {guard: {memoryReserve: 1Gi}}  # Laid over the one above.
pools: []

reclaim:
  # The pods that become batch work, with no change to their manifests. For example:
  #   - name: spark-executors
  #     namespaceSelector: {matchLabels: {team: data}}
  #     podSelector: {matchLabels: {spark-role: executor}}
  rules: []

# These are for the agents.
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
affinity: {}
# By default a tenth of the nodes at a time. A node has one agent, so there is no maxSurge.
updateStrategy: {}
priorityClassName: system-node-critical
resources:
  requests: {cpu: 100m, memory: 224Mi}
  limits: {memory: 320Mi}

# These are for every object, and for every pod.
commonLabels: {}
commonAnnotations: {}
podLabels: {}
podAnnotations: {}
extraEnv: []

# It marks the nodes whose agents have died, and serves the webhook. It takes replicas (2), resources, nodeSelector,
# tolerations and affinity.
controller: {}

# The DeviceClass cpu.ullage.io. An install leaves out one that another release has; `helm template` cannot tell.
deviceClass: true

kubeletDir: /var/lib/kubelet
nriDir: /var/run/nri

metrics:
  # On the node's loopback, unless there is a PodMonitor.
  port: 9877
podMonitor:
  enabled: false
  labels: {}

# For a cluster whose pods cannot reach the Service "kubernetes", as HOST:PORT. All pods then use their node's
# network, so each replica of the controller needs a node of its own.
apiServer: ""

# A second, stock kube-scheduler with Ullage's extender. Pods choose it with spec.schedulerName.
scheduler:
  enabled: false
  name: ullage
  # A kube-scheduler of the cluster's version. It is required if this is enabled.
  image: ""
  scoring: least-allocated
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 448Mi}
