{{- /*
Before anything is deleted, every agent is replaced by a pod that restores its node. That works where an agent has
crashed too, and an agent that is stopped for an upgrade undoes nothing.
*/}}
{{- define "ullage.restoring" -}}
spec:
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 100%}
  template:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: agent
          command:
            - sh
            - -c
            - >-
              ullage restore --release --kubernetes --settings-map={{ .Release.Namespace }}/{{ .Release.Name }}
              && touch /dev/shm/restored && exec sleep infinity
          args: null
          startupProbe: null
          livenessProbe: null
          readinessProbe:
            httpGet: null
            exec: {command: [test, -e, /dev/shm/restored]}
            periodSeconds: 2
{{- end }}
{{- define "ullage.hook" -}}
name: {{ .Release.Name }}-uninstall
namespace: {{ .Release.Namespace | quote }}
labels: {{ toJson (include "ullage.labelsAndAnnotations" . | fromYaml).labels }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "ullage.hook" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ullage.hook" . | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ .Release.Name }}], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "ullage.hook" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-uninstall}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-uninstall, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "ullage.hook" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  template:
    metadata: {{- include "ullage.podMetadata" (list . "uninstall" dict) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-uninstall
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson (.Values.affinity | default dict) }}
      hostNetwork: {{ not (empty .Values.apiServer) }}
      containers:
        - name: uninstall
          {{- include "ullage.image" . | nindent 10 }}
          args:
            - roll-out
            - {{ .Release.Namespace | quote }}
            - {{ .Release.Name | quote }}
            - {{ include "ullage.restoring" . | fromYaml | toJson | quote }}
          env: {{- include "ullage.env" . | indent 12 }}
          {{- include "ullage.unprivileged" . | nindent 10 }}
