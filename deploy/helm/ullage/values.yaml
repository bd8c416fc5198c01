# What `scripts/package --image` built. It is required.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# While this is false the agents only observe: they change no cgroup, advertise nothing and evict nobody.
lending: false

# The agent's configuration file.
config: {}

reclaim:
  # The pods that become batch work, with no change to their manifests. For example:
  #   - name: spark-executors
  #     namespaceSelector: {matchLabels: {team: data}}
  #     podSelector: {matchLabels: {spark-role: executor}}
  rules: []

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
resources:
  requests: {cpu: 100m, memory: 224Mi}
  limits: {memory: 320Mi}

kubeletDir: /var/lib/kubelet
nriDir: /var/run/nri

metrics:
  # On the node's loopback, unless there is a PodMonitor.
  port: 9877
podMonitor:
  enabled: false
  labels: {}

# For a cluster whose pods cannot reach the Service "kubernetes", as HOST:PORT. All pods then use their node's network.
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
