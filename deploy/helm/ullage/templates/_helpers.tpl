{{- /* An upgrade with --reuse-values brings no new defaults, so every value that may be absent has one here. */}}

{{- define "ullage.selector" -}}
app.kubernetes.io/name: ullage
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ullage.labelsAndAnnotations" -}}
labels: {{ toJson (merge (include "ullage.selector" . | fromYaml) (.Values.commonLabels | default dict)) }}
annotations: {{ toJson (.Values.commonAnnotations | default dict) }}
{{- end }}

{{/* Takes the chart's context and a suffix to the release's name. */}}
{{- define "ullage.metadata" -}}
{{- $top := first . -}}
name: {{ $top.Release.Name }}{{ last . }}
namespace: {{ $top.Release.Namespace | quote }}
{{ include "ullage.labelsAndAnnotations" $top }}
{{- end }}

{{/* The name of an object that has no namespace. Two releases of one name differ in theirs. */}}
{{- define "ullage.clusterName" -}}
{{ (first .).Release.Name }}{{ last . }}.{{ (first .).Release.Namespace }}
{{- end }}

{{- define "ullage.clusterMetadata" -}}
name: {{ include "ullage.clusterName" . }}
{{ include "ullage.labelsAndAnnotations" (first .) }}
{{- end }}

{{/* Takes the chart's context, a component, and that one's own annotations. */}}
{{- define "ullage.podMetadata" -}}
{{- $top := first . }}
{{- $labels := set (include "ullage.selector" $top | fromYaml) "app.kubernetes.io/component" (index . 1) -}}
labels: {{ toJson (merge $labels ($top.Values.podLabels | default dict) ($top.Values.commonLabels | default dict)) }}
annotations: {{ toJson (merge (last .) ($top.Values.podAnnotations | default dict)) }}
{{- end }}

{{- define "ullage.image" -}}
image: {{ required "set image to what 'scripts/package --image REF' built" .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
{{- end }}

{{/* The items of an env list. */}}
{{- define "ullage.env" -}}
{{- with .Values.apiServer }}
- {name: KUBERNETES_SERVICE_HOST, value: {{ regexReplaceAll ":[0-9]+$" . "" | quote }}}
- {name: KUBERNETES_SERVICE_PORT, value: {{ regexFind "[0-9]+$" . | quote }}}
{{- end }}
{{- range .Values.extraEnv }}
- {{ toJson . }}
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

{{/* The names of the pools that lend, or nothing. */}}
{{- define "ullage.lendingPools" -}}
{{- $names := list }}
{{- range append (.Values.pools | default list) (dict "name" "default") }}
{{- if dig "lending" $.Values.lending . }}{{ $names = append $names .name }}{{ end }}
{{- end }}
{{- join ", " $names }}
{{- end }}

{{- define "ullage.servesClaims" -}}
{{- if and (semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "resource.k8s.io/v1") }}true{{ end }}
{{- end }}
