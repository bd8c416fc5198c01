# Pods that a rule selects. `becomes` has each container's resources in a namespace with no LimitRange, and is absent
# where the pod must stay as it is.
cases:
  - name: requests and limits
    spec:
      containers: [{resources: {requests: {cpu: 1100m, memory: 1Gi}, limits: {cpu: 2, memory: 2Gi}}}]
    becomes:
      - requests: {cpu: 0, memory: 0, ullage.io/reclaimed-millicpu: 1100, ullage.io/reclaimed-memory: 1Gi}
        limits: {cpu: 2, memory: 2Gi, ullage.io/reclaimed-millicpu: 1100, ullage.io/reclaimed-memory: 1Gi}
  - name: limits alone, and a fraction of a byte
    metadata: {annotations: {team: data}}
    spec:
      containers: [{resources: {limits: {cpu: 0.29, memory: 1.1Gi}}}]
    becomes:
      - requests: {cpu: 0, memory: 0, ullage.io/reclaimed-millicpu: 290, ullage.io/reclaimed-memory: 1181116007}
        limits: {cpu: 290m, memory: 1.1Gi, ullage.io/reclaimed-millicpu: 290, ullage.io/reclaimed-memory: 1181116007}
  - name: nothing at all
    spec:
      containers: [{}, {}]
    becomes:
      - {requests: {ullage.io/reclaimed-millicpu: 1}, limits: {ullage.io/reclaimed-millicpu: 1}}
      - {}
  - name: an init container, a sidecar and a device
    spec:
      initContainers:
        - resources: {requests: {cpu: 500m, memory: 100M}}
        - {restartPolicy: Always, resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 64Mi}}}
      containers:
        - resources: {requests: {cpu: 1, memory: 200Mi, ephemeral-storage: 1Gi}, limits: {memory: 200Mi, example.com/gpu: 1}}
          env: [{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}]
    becomes:
      - requests: {cpu: 0, memory: 0, ullage.io/reclaimed-millicpu: 500, ullage.io/reclaimed-memory: 100M}
        limits: {ullage.io/reclaimed-millicpu: 500, ullage.io/reclaimed-memory: 100M}
      - requests: {cpu: 0, memory: 0, ullage.io/reclaimed-millicpu: 100, ullage.io/reclaimed-memory: 64Mi}
        limits: {memory: 64Mi, ullage.io/reclaimed-millicpu: 100, ullage.io/reclaimed-memory: 64Mi}
      - requests:
          {cpu: 0, memory: 0, ephemeral-storage: 1Gi, example.com/gpu: 1, ullage.io/reclaimed-millicpu: 1000, ullage.io/reclaimed-memory: 200Mi}
        limits: {memory: 200Mi, example.com/gpu: 1, ullage.io/reclaimed-millicpu: 1000, ullage.io/reclaimed-memory: 200Mi}
  - name: a level of its own
    metadata: {annotations: {ullage.io/qos: dedicated}}
    spec:
      containers: [{resources: {limits: {cpu: 1, memory: 1Gi}}}]
  - name: reclaimed resources of its own
    spec:
      containers: [{resources: {limits: {cpu: 1, memory: 1Gi, ullage.io/reclaimed-millicpu: 500}}}]
  - name: for Windows
    spec:
      os: {name: windows}
      containers: [{resources: {limits: {cpu: 1, memory: 1Gi}}}]
