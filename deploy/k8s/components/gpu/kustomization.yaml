# Runs each captioner on a GPU of its own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: captioner.yaml
  # Its use of the CPU says nothing of how busy the GPU is.
  - patch: |
      {$patch: delete, apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: skycaption-captioner}}
