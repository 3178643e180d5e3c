# What the four services have in common.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../pod
patches:
  - path: service.yaml
    target:
      kind: Deployment|StatefulSet
      labelSelector: app.kubernetes.io/component in (gateway, captioner, encoder, matcher)
