# Lends, gives dedicated pods CPUs and memory of one NUMA node, and takes Spark's executors for batch work. Its drivers
# are spared: an evicted executor costs some tasks, and an evicted driver the whole job.
lending: true
config:
  cpuManagerPolicy: static
  memoryManagerPolicy: Static
  topologyManagerPolicy: single-numa-node
reclaim:
  rules:
    - name: spark-executors
      podSelector:
        matchLabels: {spark-role: executor}
