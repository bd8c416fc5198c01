# Two CPUs of its own, with its memory and 100 Mbps beside them.
apiVersion: v1
kind: Pod
metadata:
  name: db
  annotations: {ullage.io/qos: dedicated}
spec:
  containers:
    - name: main
      image: busybox:1
      command: [sh, -c, "grep _allowed_list /proc/self/status; echo $ULLAGE_NIC; exec sleep 3600"]
      resources:
        limits: {cpu: 2, memory: 64Mi, ullage.io/bandwidth: 100}
---
# Batch work, with no rule needed.
apiVersion: v1
kind: Pod
metadata:
  name: encode
  annotations: {ullage.io/qos: reclaimed}
spec:
  containers:
    - name: main
      image: busybox:1
      command: [sleep, "3600"]
      resources:
        limits: {ullage.io/reclaimed-millicpu: 200, ullage.io/reclaimed-memory: 64Mi}
---
# One whole core on NUMA node 1, through a claim.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-core
spec:
  spec:
    devices:
      requests:
        - name: core
          exactly:
            deviceClassName: cpu.ullage.io
            selectors:
              - cel: {expression: 'device.attributes["cpu.ullage.io"].numaNode == 1'}
---
apiVersion: v1
kind: Pod
metadata:
  name: poller
spec:
  resourceClaims:
    - {name: core, resourceClaimTemplateName: one-core}
  containers:
    - name: main
      image: busybox:1
      command: [sh, -c, "grep _allowed_list /proc/self/status; exec sleep 3600"]
      resources:
        requests: {cpu: 2}
        claims: [{name: core}]
