apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skycaption
labels:
  - pairs:
      app.kubernetes.io/name: skycaption
      app.kubernetes.io/component: ingest
    includeTemplates: true
resources:
  - job.yaml
components:
  - ../components/pod
replacements:
  # With any other count, some files would be in no pod's share.
  - source: {kind: Job, fieldPath: spec.completions}
    targets:
      - select: {kind: Job}
        fieldPaths: ["spec.template.spec.containers.[name=main].args.0"]
        options: {delimiter: /, index: 1}
