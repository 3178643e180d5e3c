# Ray's pods reach each other on any port, and the operator asks the head how the job is going.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skycaption-ray
spec:
  podSelector:
    matchLabels: {skycaption/ray: "true"}
  ingress:
    - from:
        - podSelector:
            matchLabels: {skycaption/ray: "true"}
    - from:
        - namespaceSelector:
            matchLabels: {skycaption/ray-operator: "true"}
      ports: [{port: 8265}]
