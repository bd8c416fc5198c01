{{- define "ullage.labels" -}}
app.kubernetes.io/name: ullage
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ullage.image" -}}
image: {{ required "set image to what 'scripts/package --image REF' built" .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
{{- end }}

{{/* The items of an env list. */}}
{{- define "ullage.apiServer" -}}
{{- with .Values.apiServer }}
- {name: KUBERNETES_SERVICE_HOST, value: {{ regexReplaceAll ":[0-9]+$" . "" | quote }}}
- {name: KUBERNETES_SERVICE_PORT, value: {{ regexFind "[0-9]+$" . | quote }}}
{{- end }}
{{- end }}

{{- define "ullage.unprivileged" -}}
securityContext:
  runAsUser: 65534
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "ullage.config" -}}
{{- $places := dict "kubeletDir" .Values.kubeletDir "nriSocket" (printf "%s/nri.sock" .Values.nriDir) }}
{{- toYaml (merge (deepCopy .Values.config) (dict "kubernetes" $places)) }}
{{- end }}

{{/* The version of MutatingAdmissionPolicy that the cluster serves, if any. */}}
{{- define "ullage.policyVersion" -}}
{{- $group := "admissionregistration.k8s.io" }}
{{- if .Capabilities.APIVersions.Has (printf "%s/v1/MutatingAdmissionPolicy" $group) }}{{ $group }}/v1
{{- else if .Capabilities.APIVersions.Has (printf "%s/v1beta1/MutatingAdmissionPolicy" $group) }}{{ $group }}/v1beta1
{{- end }}
{{- end }}
