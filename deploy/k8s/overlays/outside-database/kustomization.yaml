apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skycaption
resources:
  - ../../base
components:
  - ../../components/outside-database
