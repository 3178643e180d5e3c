# The Secret "skycaption" is not here: no pod starts until you have made it. See docs/operators/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skycaption
labels:
  - pairs:
      app.kubernetes.io/name: skycaption
    includeSelectors: true
resources:
  - gateway.yaml
  - captioner.yaml
  - encoder.yaml
  - matcher
  - redis.yaml
  - postgres.yaml
  - network-policies.yaml
components:
  - ../components/service
configMapGenerator:
  - name: skycaption
    literals:
      - SKYCAPTION_LISTEN=0.0.0.0:50051
      - SKYCAPTION_MONITOR=0.0.0.0:9090
      - SKYCAPTION_LOG_FORMAT=json
      - SKYCAPTION_HTTP_HOSTS=skycaption,skycaption.skycaption,skycaption.skycaption.svc,skycaption.skycaption.svc.cluster.local
