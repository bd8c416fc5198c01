maxPods: 100
reservedSystemCPUs: "0"
kubeReserved:
  memory: 64Mi
protect:
  postgresql: &floor
    memory: 128Mi
  redis.service: *floor
access:
  batchGroup: users
  maxWorkloadsPerUser: 8
  systemNamespaces: [kube-system, ops]
disk:
  guard: true
  stallPercent: 30
  caps:
    /var: &cap
      bytesPerSecond: 64Mi
      iops: 500
    /srv:
      <<: *cap
      iops: 100
kubernetes:
  kubeletDir: /data/kubelet
  taints: true
eviction:
  load: {mode: dry-run, soft: 1.2, period: 30s}
