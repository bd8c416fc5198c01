apiVersion: v2
name: ullage
description: Lends what services leave idle to batch pods, and places pods on CPUs and NUMA nodes, beside a stock kubelet.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
