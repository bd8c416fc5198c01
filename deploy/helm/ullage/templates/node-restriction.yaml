{{- /* The API server writes a pod's node into its token, so a node that is broken into cannot reach the others. */}}
{{- define "ullage.agentOnItsNode" -}}
matchConditions:
  - name: is-an-agent
    expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}"
variables:
  - name: node
    expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue(["no node"])[0]
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "ullage.clusterMetadata" (list . "-own-node") | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes, nodes/status, pods/status], operations: [UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [events], operations: [CREATE]}
      - apiGroups: [coordination.k8s.io, topology.node.k8s.io, resource.k8s.io]
        apiVersions: ["*"]
        resources: [leases, noderesourcetopologies, resourceslices]
        operations: [CREATE, UPDATE, DELETE]
  {{- include "ullage.agentOnItsNode" . | nindent 2 }}
  validations:
    - expression: >-
        [dyn(object), dyn(oldObject)].all(it, it == null || variables.node == (
          request.resource.resource in ["pods", "resourceslices"] ? it.spec.?nodeName.orValue("") :
          request.resource.resource == "events" ? it.?source.?host.orValue("") : it.metadata.name))
      messageExpression: '"the agent on " + variables.node + " may change only what belongs to that node"'
      reason: Forbidden
    # Labels choose a node's pool and its pods, and a pod's Service.
    - expression: >-
        !(request.resource.resource in ["nodes", "pods"]) || object == null
        || dyn(object).metadata.?labels.orValue({}) == dyn(oldObject).metadata.?labels.orValue({})
      message: an agent may change no label
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "ullage.clusterMetadata" (list . "-own-node") | nindent 2 }}
spec:
  policyName: {{ include "ullage.clusterName" (list . "-own-node") }}
  validationActions: [Deny]
---
# An Eviction does not say where its pod runs, so it is held against the pods of its namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "ullage.clusterMetadata" (list . "-own-pods") | nindent 2 }}
spec:
  # The pods are looked up before the caller is, and a failure of that must not hold up a drain.
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
  {{- include "ullage.agentOnItsNode" . | nindent 2 }}
  validations:
    - expression: params.metadata.name != request.name || params.spec.?nodeName.orValue("") == variables.node
      messageExpression: '"the agent on " + variables.node + " may evict only the pods of that node"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "ullage.clusterMetadata" (list . "-own-pods") | nindent 2 }}
spec:
  policyName: {{ include "ullage.clusterName" (list . "-own-pods") }}
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
