apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Pod","metadata":{"name":"db"}}
      ullage.io/placement: '{"version":1,"podUid":"7d0c","node":"n1","containers":{"main":{"node-0":{"cpu":"2"}}}}'
      ullage.io/qos: dedicated
    creationTimestamp: "2026-01-01T00:00:00Z"
    generation: 1
    labels:
      app: db
    managedFields:
    - fieldsV1:
        f:spec:
          k:{"name":"main"}:
            .: {}
    name: db
    namespace: default
    resourceVersion: "812"
    uid: 7d0c
  spec:
    containers:
    - image: any
      imagePullPolicy: Always
      name: main
      resizePolicy:
      - resourceName: cpu
        restartPolicy: NotRequired
      resources:
        limits:
          cpu: "2"
          memory: 1Gi
        requests:
          cpu: "2"
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
    dnsPolicy: ClusterFirst
    nodeName: n1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    securityContext: {}
    terminationGracePeriodSeconds: 30
  status:
    containerStatuses:
    - containerID: containerd://ab
      lastState: {}
      name: main
      state:
        running:
          startedAt: "2026-01-01T00:00:01Z"
    phase: Running
    podIPs:
    - ip: 10.0.0.7
    qosClass: Guaranteed
kind: List
metadata:
  resourceVersion: ""
