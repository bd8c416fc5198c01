{{/* A service account. Takes the chart's context, a suffix, its rules in the cluster, and those in the namespace. */}}
{{- define "ullage.account" -}}
{{- $top := first . }}
{{- $named := slice . 0 2 }}
{{- $name := print $top.Release.Name (last $named) -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "ullage.metadata" $named | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "ullage.clusterMetadata" $named | nindent 2 }}
rules: {{ index . 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "ullage.clusterMetadata" $named | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "ullage.clusterName" $named }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $top.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ullage.metadata" $named | nindent 2 }}
rules: {{ index . 3 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "ullage.metadata" $named | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $top.Release.Namespace | quote }}}
{{- end }}
