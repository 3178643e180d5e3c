# Needs the KubeRay operator, 1.6 or newer. See docs/operators/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skycaption
resources:
  - job.yaml
  - network-policy.yaml
