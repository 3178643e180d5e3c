# Confines every pod, and its container named "main".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: confinement.yaml
    target:
      kind: Deployment|StatefulSet|Job
