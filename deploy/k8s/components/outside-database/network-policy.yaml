apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption-outside-database
  labels: {app.kubernetes.io/name: skycaption}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: skycaption, app.kubernetes.io/component: matcher}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}]
