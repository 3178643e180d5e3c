# Drops the cluster's PostgreSQL, and lets matchers out to the one in the Secret's database-url.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network-policy.yaml
patches:
  - target: {name: skycaption-postgres}
    patch: |
      {$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}
