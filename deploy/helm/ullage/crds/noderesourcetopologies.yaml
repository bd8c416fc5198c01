# Helm leaves this alone where another exporter has installed it already.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderesourcetopologies.topology.node.k8s.io
  annotations:
    api-approved.kubernetes.io: https://github.com/kubernetes/enhancements/pull/1870
spec:
  group: topology.node.k8s.io
  scope: Cluster
  names:
    kind: NodeResourceTopology
    plural: noderesourcetopologies
    singular: noderesourcetopology
    shortNames: [node-res-topo]
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [zones]
          properties:
            topologyPolicies: &policies
              type: array
              items: {type: string}
            attributes: &attributes
              type: array
              items:
                type: object
                required: [name, value]
                properties: {name: {type: string}, value: {type: string}}
            zones: &zones
              type: array
              items:
                type: object
                required: [name, type]
                properties:
                  name: {type: string}
                  type: {type: string}
                  parent: {type: string}
                  attributes: *attributes
                  costs:
                    type: array
                    items:
                      type: object
                      required: [name, value]
                      properties: {name: {type: string}, value: {type: integer, format: int64}}
                  resources:
                    type: array
                    items:
                      type: object
                      required: [name, capacity, allocatable, available]
                      properties:
                        name: {type: string}
                        capacity: &quantity {x-kubernetes-int-or-string: true}
                        allocatable: *quantity
                        available: *quantity
    - name: v1alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          required: [zones, topologyPolicies]
          properties:
            topologyPolicies: *policies
            zones: *zones
