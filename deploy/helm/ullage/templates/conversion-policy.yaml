{{- if eq (include "ullage.converter" .) "policy" }}
{{- $version := include "ullage.policyVersion" . }}
{{- /* BatchConversion says the same in Java, and one table of cases holds the two together. */}}
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata: {{- include "ullage.clusterMetadata" (list . "-convert") | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: {{ include "ullage.newPods" . }}
  matchConditions: {{- include "ullage.convertible" . | nindent 4 }}
  # One patch, so that a failure leaves the pod as it was.
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: "add", path: "/metadata/annotations", value: {}}])
          + [JSONPatch{op: "add", path: "/metadata/annotations/ullage.io~1qos", value: "reclaimed"}]
          {{- range $list := list "initContainers" "containers" }}
          {{- $each := printf "object.spec.?%s.orValue([]).transformList(i, c" $list }}
          {{- $path := printf "\"/spec/%s/\" + string(i) + \"/resources" $list }}
          {{- $isFirst := eq $list "containers" | ternary "i == 0" "false" }}
          {{- $millicores := "int(quantity(c.?resources.?requests.?cpu.orValue(\"0\")).asApproximateFloat() * 1000.0 + 0.5)" }}
          {{- $bytes := "quantity(c.resources.requests.memory).asApproximateFloat()" }}
          + {{ $each }}, JSONPatch{op: "add", path: "/metadata/annotations/requests.ullage.io~1" + c.name,
            value: "cpu=" + c.?resources.?requests.?cpu.orValue("") + ",memory=" + c.?resources.?requests.?memory.orValue("")})
          {{- range $side := list "requests" "limits" }}
          + {{ $each }}, !c.?resources.?{{ $side }}.hasValue(), JSONPatch{op: "add", path: {{ $path }}/{{ $side }}", value: {}})
          + {{ $each }}, {{ $isFirst }} || c.?resources.?requests.?cpu.hasValue(),
            JSONPatch{op: "add", path: {{ $path }}/{{ $side }}/ullage.io~1reclaimed-millicpu",
              value: string([{{ $millicores }}, {{ $isFirst }} ? 1 : 0].max())})
          + {{ $each }}, c.?resources.?requests.?memory.hasValue(),
            JSONPatch{op: "add", path: {{ $path }}/{{ $side }}/ullage.io~1reclaimed-memory",
              value: string(int({{ $bytes }}) + (double(int({{ $bytes }})) < {{ $bytes }} ? 1 : 0))})
          {{- end }}
          {{- range $resource := list "cpu" "memory" }}
          + {{ $each }}, c.?resources.?requests.?{{ $resource }}.hasValue(),
            JSONPatch{op: "add", path: {{ $path }}/requests/{{ $resource }}", value: "0"})
          {{- end }}
          {{- end }}
---
# Only a policy with a parameter sees LimitRanges, and that one does not run where there are none. Policies run in no
# set order, so this one either bars the other or undoes its work.
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata: {{- include "ullage.clusterMetadata" (list . "-spare") | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  paramKind: {apiVersion: v1, kind: LimitRange}
  matchConstraints:
    resourceRules: {{ include "ullage.newPods" . }}
  matchConditions:
    - name: a-request-of-zero-is-forbidden
      expression: >-
        params.spec.limits.exists(limit, ["cpu", "memory"].exists(name,
          limit.?maxLimitRequestRatio[?name].hasValue() || quantity(limit.?min[?name].orValue("0")).isGreaterThan(quantity("0"))))
    - name: is-an-ordinary-pod
      expression: {{ include "ullage.isOrdinaryPod" . | quote }}
    - name: is-converted-or-would-be
      expression: >-
        object.metadata.?annotations[?("requests.ullage.io/" + object.spec.containers[0].name)].hasValue()
        || {{ include "ullage.isUndecidedPod" . | replace "\n" " " }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: "add", path: "/metadata/annotations", value: {}}])
          + [JSONPatch{op: "add", path: "/metadata/annotations/ullage.io~1unconverted",
              value: "a LimitRange of its namespace forbids a request of 0"}]
          + object.metadata.?annotations.orValue({}).filter(key, key == "ullage.io/qos" || key.startsWith("requests.ullage.io/"))
            .map(key, JSONPatch{op: "remove", path: "/metadata/annotations/" + jsonpatch.escapeKey(key)})
          {{- range $list := list "initContainers" "containers" }}
          {{- $each := printf "object.spec.?%s.orValue([]).transformList(i, c" $list }}
          {{- $path := printf "\"/spec/%s/\" + string(i) + \"/resources" $list }}
          {{- $earlier := "object.metadata.?annotations[?(\"requests.ullage.io/\" + c.name)].orValue(\"cpu=,memory=\")" }}
          {{- range $side := list "requests" "limits" }}
          {{- range $resource := list "millicpu" "memory" }}
          + {{ $each }}, c.?resources.?{{ $side }}[?"ullage.io/reclaimed-{{ $resource }}"].hasValue(),
            JSONPatch{op: "remove", path: {{ $path }}/{{ $side }}/ullage.io~1reclaimed-{{ $resource }}"})
          {{- end }}
          {{- end }}
          {{- range $at, $resource := list "cpu" "memory" }}
          + {{ $each }}, !{{ $earlier }}.split(",")[{{ $at }}].endsWith("="),
            JSONPatch{op: "add", path: {{ $path }}/requests/{{ $resource }}", value: {{ $earlier }}.split(",")[{{ $at }}].split("=")[1]})
          {{- end }}
          {{- end }}
{{- range $rule := .Values.reclaim.rules }}
{{- range $policy := list "-convert" "-spare" }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata: {{- include "ullage.clusterMetadata" (list $ (printf "%s-%s" $policy $rule.name)) | nindent 2 }}
spec:
  policyName: {{ include "ullage.clusterName" (list $ $policy) }}
  matchResources: {{- include "ullage.ruleSelectors" $rule | nindent 4 }}
  {{- if eq $policy "-spare" }}
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
