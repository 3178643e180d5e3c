# Three shards in place of one. Their names hold the count, so a new set can start beside the old.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: ["0", "1", "2"]
patches:
  - target: {labelSelector: skycaption/shard=0-of-1}
    patch: |
      {$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}
  - path: gateway.yaml
  - target: {kind: StatefulSet, name: skycaption-postgres}
    path: volume.yaml
