# A database with a CPU of its own, two web servers on the shared pool, and batch work that borrows what they leave.
apiVersion: v1
kind: Pod
metadata:
  name: db
spec:
  containers:
    - name: main
      resources:
        limits: {cpu: 1, memory: 256Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: main
          resources:
            requests: {cpu: 250m, memory: 32Mi}
            limits: {memory: 128Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: encode
spec:
  template:
    metadata:
      annotations:
        ullage.io/qos: reclaimed
    spec:
      containers:
        - name: main
