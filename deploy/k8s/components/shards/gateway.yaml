apiVersion: apps/v1
kind: Deployment
metadata:
  name: skycaption-gateway
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - name: SKYCAPTION_MATCHER
              value: >-
                dns:///skycaption-matcher-0-of-3:50051
                dns:///skycaption-matcher-1-of-3:50051
                dns:///skycaption-matcher-2-of-3:50051
