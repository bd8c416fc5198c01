apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "ullage.metadata" (list . "") | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "ullage.selector" . | nindent 6 }}
      app.kubernetes.io/component: agent
  updateStrategy: {{ toJson (.Values.updateStrategy | default (fromYaml "rollingUpdate: {maxUnavailable: 10%}")) }}
  template:
    metadata: {{- include "ullage.podMetadata" (list . "agent" dict) | nindent 6 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson (.Values.affinity | default dict) }}
      # It reads every thread's stall, and the node's NICs.
      hostPID: true
      hostNetwork: true
      terminationGracePeriodSeconds: 60
      containers:
        - name: agent
          {{- include "ullage.image" . | nindent 10 }}
          args:
            - serve
            - --kubernetes
            - --metrics={{ .Values.podMonitor.enabled | ternary "0.0.0.0" "127.0.0.1" }}:{{ .Values.metrics.port }}
            - --settings-map={{ .Release.Namespace }}/{{ .Release.Name }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- include "ullage.env" . | indent 12 }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          resources: {{ toJson .Values.resources }}
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          startupProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /readyz}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /healthz}
            timeoutSeconds: 10
            failureThreshold: 12
          # Directories and not sockets, since those are made anew.
          volumeMounts:
            - {name: config, mountPath: /etc/ullage, readOnly: true}
            - {name: state, mountPath: /var/lib/ullage}
            - {name: run, mountPath: /run/ullage}
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: kubelet, mountPath: {{ .Values.kubeletDir | quote }}, mountPropagation: HostToContainer}
            - {name: nri, mountPath: {{ .Values.nriDir | quote }}}
            - {name: systemd, mountPath: /run/systemd, readOnly: true}
            - {name: dbus, mountPath: /run/dbus}
            - {name: machine-id, mountPath: /etc/machine-id, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name }}}}
        - {name: state, hostPath: {path: /var/lib/ullage, type: DirectoryOrCreate}}
        - {name: run, hostPath: {path: /run/ullage, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: kubelet, hostPath: {path: {{ .Values.kubeletDir | quote }}, type: Directory}}
        - {name: nri, hostPath: {path: {{ .Values.nriDir | quote }}, type: DirectoryOrCreate}}
        - {name: systemd, hostPath: {path: /run/systemd, type: DirectoryOrCreate}}
        - {name: dbus, hostPath: {path: /run/dbus, type: DirectoryOrCreate}}
        - {name: machine-id, hostPath: {path: /etc/machine-id, type: FileOrCreate}}
{{- if and (include "ullage.servesClaims" .) (ne (toString .Values.deviceClass) "false") }}
{{- /* A cluster has one such class, which belongs to the release that came first. */}}
{{- $owner := dig "metadata" "annotations" dict (lookup "resource.k8s.io/v1" "DeviceClass" "" "cpu.ullage.io") }}
{{- if and (eq (dig "meta.helm.sh/release-name" .Release.Name $owner) .Release.Name) (eq (dig "meta.helm.sh/release-namespace" .Release.Namespace $owner) .Release.Namespace) }}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: cpu.ullage.io
  {{- include "ullage.labelsAndAnnotations" . | nindent 2 }}
spec:
  selectors:
    - cel: {expression: device.driver == "cpu.ullage.io"}
{{- end }}
{{- end }}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{- $metadata := include "ullage.metadata" (list . "") | fromYaml }}
metadata: {{ toJson (merge $metadata (dict "labels" .Values.podMonitor.labels)) }}
spec:
  selector:
    matchLabels: {{- include "ullage.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
