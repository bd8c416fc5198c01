{{- $name := printf "%s-controller" .Release.Name }}
{{- $values := .Values.controller | default dict }}
{{- $isWebhook := eq (include "ullage.converter" .) "webhook" }}
{{- /* The kubelet's port is the one that a managed control plane can always reach. On a node's own network it is taken. */}}
{{- $port := empty .Values.apiServer | ternary 10250 9880 }}
{{- $tls := dict }}
{{- if $isWebhook }}
{{- $tls = dig "data" dict (lookup "v1" "Secret" .Release.Namespace $name) }}
{{- if not $tls }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $made := genSelfSignedCert "ullage" nil (list $host) 36500 }}
{{- $tls = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {{- include "ullage.metadata" (list . "-controller") | nindent 2 }}
type: kubernetes.io/tls
data: {{ toJson $tls }}
---
apiVersion: v1
kind: Service
metadata: {{- include "ullage.metadata" (list . "-controller") | nindent 2 }}
spec:
  selector: {{- include "ullage.selector" . | nindent 4 }}
    app.kubernetes.io/component: controller
  ports:
    - {port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "ullage.clusterMetadata" (list . "") | nindent 2 }}
webhooks:
  {{- range .Values.reclaim.rules }}
  - name: {{ .name }}.reclaim.ullage.io
    # A pod that gets no answer is made as it was written.
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    admissionReviewVersions: [v1]
    rules: {{ include "ullage.newPods" $ }}
    matchConditions: {{- include "ullage.convertible" $ | nindent 6 }}
    {{- include "ullage.ruleSelectors" . | nindent 4 }}
    clientConfig:
      caBundle: {{ get $tls "tls.crt" }}
      service: {namespace: {{ $.Release.Namespace | quote }}, name: {{ $name }}, path: /convert}
  {{- end }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ullage.metadata" (list . "-controller") | nindent 2 }}
spec:
  replicas: {{ dig "replicas" 2 $values }}
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  selector:
    matchLabels: {{- include "ullage.selector" . | nindent 6 }}
      app.kubernetes.io/component: controller
  template:
    metadata: {{- include "ullage.podMetadata" (list . "controller" (dict "checksum/tls" (toJson $tls | sha256sum))) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: system-cluster-critical
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson (dig "nodeSelector" (dict "kubernetes.io/os" "linux") $values) }}
      tolerations: {{ toJson (dig "tolerations" list $values) }}
      affinity: {{ toJson (dig "affinity" dict $values) }}
      hostNetwork: {{ not (empty .Values.apiServer) }}
      containers:
        - name: controller
          {{- include "ullage.image" . | nindent 10 }}
          args:
            - controller
            - --namespace={{ .Release.Namespace }}
            - --listen={{ $isWebhook | ternary "0.0.0.0" "127.0.0.1" }}:{{ $port }}
            - --probes=0.0.0.0:9881
            {{- if $isWebhook }}
            - --tls-cert=/etc/ullage/tls/tls.crt
            - --tls-key=/etc/ullage/tls/tls.key
            {{- end }}
          env: {{- include "ullage.env" . | indent 12 }}
          ports:
            - {name: webhook, containerPort: {{ $port }}}
            - {name: probes, containerPort: 9881}
          resources: {{ toJson (dig "resources" (fromYaml "{requests: {cpu: 50m, memory: 160Mi}, limits: {memory: 448Mi}}") $values) }}
          {{- include "ullage.unprivileged" . | nindent 10 }}
          startupProbe:
            httpGet: {port: probes, path: /healthz}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {port: probes, path: /readyz}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: probes, path: /healthz}
            timeoutSeconds: 10
      {{- if $isWebhook }}
          volumeMounts:
            - {name: tls, mountPath: /etc/ullage/tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: {{ $name }}}}
      {{- end }}
{{- $ofCluster := `[
  {apiGroups: [""], resources: [limitranges], verbs: [list, watch]},
  {apiGroups: [""], resources: [nodes], verbs: [get]},
  {apiGroups: [""], resources: [nodes/status], verbs: [patch]}]` }}
{{- $ofNamespace := `[{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}]` }}
---
{{ include "ullage.account" (list . "-controller" $ofCluster $ofNamespace) }}
