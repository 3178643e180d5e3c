# One shard and its replicas. The shards component uses it once for each shard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - matcher.yaml
labels:
  - pairs: {skycaption/shard: 0-of-1}
    includeSelectors: true
