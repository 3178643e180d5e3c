# Nothing gets in but by the policies below. Nothing gets out but to skycaption's own pods and to DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: skycaption}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: skycaption}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption-gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: ingest}
      ports: [{port: 50051}]
    - from:
        - namespaceSelector:
            matchLabels: {skycaption/client: "true"}
      ports: [{port: 50051}, {port: 8750}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption-inner
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [captioner, encoder, matcher]}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: redis}
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [captioner, encoder]}
      ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption-postgres
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: matcher}
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption-metrics
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [gateway, captioner, encoder, matcher]}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {skycaption/monitoring: "true"}
      ports: [{port: 9090}]
