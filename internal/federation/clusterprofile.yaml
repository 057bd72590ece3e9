# The ClusterProfile API of Kubernetes SIG Multicluster, as far as a registry needs it.
# Fields that other tools may set in the status are kept as they come.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: multicluster.x-k8s.io
  scope: Namespaced
  names: {kind: ClusterProfile, listKind: ClusterProfileList, plural: clusterprofiles, singular: clusterprofile}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Server, type: string, jsonPath: ".status.accessProviders[0].cluster.server"}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A member of the federation.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [clusterManager]
              properties:
                displayName: {type: string}
                clusterManager:
                  description: Who registered the member.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                  x-kubernetes-validations: [{rule: self == oldSelf, message: the manager of a member cannot change}]
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                version:
                  description: What the member ran when it last joined.
                  type: object
                  properties:
                    kubernetes: {type: string}
                accessProviders:
                  description: Where the member's API is, as a kubeconfig would say it.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      cluster:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required: [server]
                        properties:
                          server: {type: string}
