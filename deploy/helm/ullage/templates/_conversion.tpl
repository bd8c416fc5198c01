{{/* The version of MutatingAdmissionPolicy that the cluster serves, if any. */}}
{{- define "ullage.policyVersion" -}}
{{- $group := "admissionregistration.k8s.io" }}
{{- if .Capabilities.APIVersions.Has (printf "%s/v1/MutatingAdmissionPolicy" $group) }}{{ $group }}/v1
{{- else if .Capabilities.APIVersions.Has (printf "%s/v1beta1/MutatingAdmissionPolicy" $group) }}{{ $group }}/v1beta1
{{- end }}
{{- end }}

{{/* What converts pods: "policy", "webhook" or nothing. While no pool lends, a converted pod would find no node. */}}
{{- define "ullage.converter" -}}
{{- if and .Values.reclaim.rules (include "ullage.lendingPools" .) }}
{{- include "ullage.policyVersion" . | empty | ternary "webhook" "policy" }}
{{- end }}
{{- end }}

{{- define "ullage.newPods" -}}
[{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
{{- end }}

{{- define "ullage.isOrdinaryPod" -}}
!(request.namespace in ["kube-system", {{ .Release.Namespace | quote }}]) && !has(dyn(object.spec).resources)
  && object.spec.?os.?name.orValue("") != "windows"
  && !(object.spec.?priorityClassName.orValue("") in ["system-node-critical", "system-cluster-critical"])
{{- end }}

{{- define "ullage.isUndecidedPod" -}}
!object.metadata.?annotations.orValue({}).exists(key,
    key in ["ullage.io/qos", "katalyst.kubewharf.io/qos_level", "ullage.io/unconverted", "kubernetes.io/config.mirror"])
  && (object.spec.?initContainers.orValue([]) + object.spec.containers).all(c,
    !c.?resources.?limits.orValue({}).exists(name, name.contains("/reclaimed")))
{{- end }}

{{/* The pods that a rule may convert, alike for the policy and the webhook. */}}
{{- define "ullage.convertible" -}}
- {name: is-an-ordinary-pod, expression: {{ include "ullage.isOrdinaryPod" . | quote }}}
- {name: has-not-chosen-a-level, expression: {{ include "ullage.isUndecidedPod" . | quote }}}
{{- end }}

{{/* Takes a rule. */}}
{{- define "ullage.ruleSelectors" -}}
namespaceSelector: {{ toJson (.namespaceSelector | default dict) }}
objectSelector: {{ toJson (.podSelector | default dict) }}
{{- end }}
