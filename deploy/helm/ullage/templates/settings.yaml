{{- $places := dict "kubeletDir" .Values.kubeletDir "nriSocket" (printf "%s/nri.sock" .Values.nriDir) }}
{{- $common := merge (deepCopy .Values.config) (dict "kubernetes" $places) }}
{{- $files := dict "config.yaml" (toYaml $common) }}
{{- $pools := list }}
{{- range .Values.pools }}
{{- $file := printf "pool-%s.yaml" .name }}
{{- if or (hasKey $files $file) (eq .name "default") }}
{{- fail (printf "two pools are called %s; rename one. The nodes of no other pool are the pool \"default\"" .name) }}
{{- end }}
{{- $_ := set $files $file (toYaml (mergeOverwrite (deepCopy $common) (.config | default dict))) }}
{{- $pools = append $pools (dict "name" .name "nodeSelector" .nodeSelector "lending" (dig "lending" $.Values.lending .) "file" $file) }}
{{- end }}
{{- $pools = append $pools (dict "name" "default" "lending" .Values.lending "file" "config.yaml") }}
# The agents watch this, so a change restarts no pod.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ullage.metadata" (list . "") | nindent 2 }}
data: {{- toYaml (set $files "pools.yaml" (toYaml (dict "pools" $pools))) | nindent 2 }}
