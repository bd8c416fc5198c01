{{- if .Values.scheduler.enabled }}
{{- $name := printf "%s-scheduler" .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ullage.metadata" (list . "-scheduler") | nindent 2 }}
data:
  scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    # It starts only once the extender beside it holds the Lease, and that one ends if it loses it.
    leaderElection: {leaderElect: false}
    percentageOfNodesToScore: 100
    profiles:
      - schedulerName: {{ .Values.scheduler.name }}
    extenders:
      - urlPrefix: http://127.0.0.1:9878
        filterVerb: filter
        prioritizeVerb: prioritize
        bindVerb: bind
        weight: 1
        httpTimeout: 30s
        nodeCacheCapable: true
        ignorable: false
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ullage.metadata" (list . "-scheduler") | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "ullage.selector" . | nindent 6 }}
      app.kubernetes.io/component: scheduler
  template:
    metadata: {{- include "ullage.podMetadata" (list . "scheduler" (dict "ullage.io/scheduler-name" .Values.scheduler.name)) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: system-cluster-critical
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {kubernetes.io/os: linux}
      hostNetwork: {{ not (empty .Values.apiServer) }}
      initContainers:
        - name: extender
          restartPolicy: Always
          {{- include "ullage.image" . | nindent 10 }}
          args:
            - scheduler
            - --listen=127.0.0.1:9878
            - --metrics=0.0.0.0:9879
            - --lease={{ .Release.Namespace }}/{{ $name }}
            - --scoring={{ .Values.scheduler.scoring }}
          env: {{- include "ullage.env" . | indent 12 }}
          ports:
            - {name: metrics, containerPort: 9879}
          resources: {{ toJson .Values.scheduler.resources }}
          {{- include "ullage.unprivileged" . | nindent 10 }}
          startupProbe:
            httpGet: {port: metrics, path: /readyz}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {port: metrics, path: /healthz}
            timeoutSeconds: 10
      containers:
        - name: kube-scheduler
          image: {{ required "set scheduler.image to a kube-scheduler of the cluster's version" .Values.scheduler.image | quote }}
          command: [kube-scheduler, --config=/etc/ullage/scheduler.yaml, --secure-port=0]
          env: {{- include "ullage.env" . | indent 12 }}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          {{- include "ullage.unprivileged" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ullage, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
{{- /* A pod is patched to wake it, and to void a Binding that had no answer. */}}
{{- $ofCluster := `[
  {apiGroups: [""], resources: [pods], verbs: [patch]},
  {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}]` }}
{{- $ofNamespace := printf `[
  {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]},
  {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [%q], verbs: [get, update, patch]}]` $name }}
---
{{ include "ullage.account" (list . "-scheduler" $ofCluster $ofNamespace) }}
{{- range $role := list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "ullage.clusterMetadata" (list $ (print "-as-" $role)) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ $role }}"}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
