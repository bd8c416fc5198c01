{{- /* A pool may begin to lend at any time, so an observer has these too. node-restriction.yaml holds each to its node. */}}
{{- $ofCluster := `[
  {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]},
  {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]},
  {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]},
  {apiGroups: [""], resources: [nodes/status, pods/status], verbs: [patch]},
  {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [create, patch, delete]},
  {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch, create, patch, deletecollection]},
  {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}]` }}
{{- $ofNamespace := printf `[
  {apiGroups: [""], resources: [configmaps], resourceNames: [%q], verbs: [list, watch]},
  {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch, delete]}]` .Release.Name }}
{{ include "ullage.account" (list . "" $ofCluster $ofNamespace) }}
{{- if ne .Release.Namespace "kube-system" }}
---
# GKE admits a pod of a critical priority only where a quota covers that.
apiVersion: v1
kind: ResourceQuota
metadata: {{- include "ullage.metadata" (list . "-critical-pods") | nindent 2 }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
{{- end }}
