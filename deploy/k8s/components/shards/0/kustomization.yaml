apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -0-of-3
labels:
  - pairs: {app.kubernetes.io/name: skycaption, skycaption/shard: 0-of-3}
    includeSelectors: true
resources:
  - ../../../base/matcher
components:
  - ../../service
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: skycaption-matcher}
      spec: {template: {spec: {containers: [{name: main, env: [{name: SKYCAPTION_SHARD, value: 0/3}]}]}}}
