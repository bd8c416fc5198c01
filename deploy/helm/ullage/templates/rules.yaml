{{- $version := include "ullage.policyVersion" . }}
{{- /* While the agents only observe, no node advertises what a rule would make its pods ask for. */}}
{{- if and .Values.lending .Values.reclaim.rules $version }}
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}-reclaim
  labels: {{- include "ullage.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    - name: has-not-chosen-a-level
      expression: >-
        !has(object.metadata.annotations) || !object.metadata.annotations.exists(key,
          key in ["ullage.io/qos", "katalyst.kubewharf.io/qos_level"])
    - name: is-an-ordinary-pod
      expression: >-
        !(request.namespace in ["kube-system", {{ .Release.Namespace | quote }}]) && !has(object.spec.resources)
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: 'Object{metadata: Object.metadata{annotations: {"ullage.io/qos": "reclaimed"}}}'
    {{- range $list := list "initContainers" "containers" }}
    {{- $each := printf "object.spec.?%s.orValue([]).transformList(i, c" $list }}
    {{- $path := printf "\"/spec/%s/\" + string(i) + \"/resources" $list }}
    # The limit of an extended resource must equal its request, so the real limits are kept for the agent.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          {{ $each }}, JSONPatch{op: "add", path: "/metadata/annotations/limits.ullage.io~1" + c.name,
            value: "cpu=" + c.?resources.?limits.?cpu.orValue("") + ",memory=" + c.?resources.?limits.?memory.orValue("")})
          + {{ $each }}, c.?resources.?requests.hasValue() && !has(c.resources.limits),
            JSONPatch{op: "add", path: {{ $path }}/limits", value: {}})
          {{- range $side := list "requests" "limits" }}
          + {{ $each }}, c.?resources.?requests.?cpu.hasValue(),
            JSONPatch{op: "add", path: {{ $path }}/{{ $side }}/ullage.io~1reclaimed-millicpu",
              value: string(int(quantity(c.resources.requests.cpu).asApproximateFloat() * 1000.0 + 0.5))})
          + {{ $each }}, c.?resources.?requests.?memory.hasValue(),
            JSONPatch{op: "add", path: {{ $path }}/{{ $side }}/ullage.io~1reclaimed-memory", value: c.resources.requests.memory})
          {{- range $resource := list "cpu" "memory" }}
          + {{ $each }}, c.?resources.?{{ $side }}.?{{ $resource }}.hasValue(),
            JSONPatch{op: "remove", path: {{ $path }}/{{ $side }}/{{ $resource }}"})
          {{- end }}
          {{- end }}
    {{- end }}
{{- range .Values.reclaim.rules }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $.Release.Name }}-{{ .name }}
  labels: {{- include "ullage.labels" $ | nindent 4 }}
spec:
  policyName: {{ $.Release.Name }}-reclaim
  matchResources:
    namespaceSelector: {{ toJson (.namespaceSelector | default dict) }}
    objectSelector: {{ toJson (.podSelector | default dict) }}
{{- end }}
{{- end }}
