apiVersion: apps/v1
kind: Deployment
metadata:
  name: skycaption-gateway
  labels: {app.kubernetes.io/component: gateway}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      containers:
        - name: main
          args: [serve, gateway]
          env:
            - name: WRITE_KEYS
              valueFrom:
                secretKeyRef: {name: skycaption, key: write-keys}
            - name: INGEST_KEY
              valueFrom:
                secretKeyRef: {name: skycaption, key: ingest-key}
            - name: SKYCAPTION_WRITE_KEYS
              value: $(WRITE_KEYS) $(INGEST_KEY)
            - name: SKYCAPTION_READ_KEYS
              valueFrom:
                secretKeyRef: {name: skycaption, key: read-keys}
            - {name: SKYCAPTION_HTTP, value: "0.0.0.0:8750"}
            - {name: SKYCAPTION_CAPTIONER, value: "dns:///skycaption-captioner:50051"}
            - {name: SKYCAPTION_ENCODER, value: "dns:///skycaption-encoder:50051"}
            - {name: SKYCAPTION_MATCHER, value: "dns:///skycaption-matcher:50051"}
          ports:
            - {name: http, containerPort: 8750}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
---
# One stable address, for an Ingress and for clients that do not balance their calls.
apiVersion: v1
kind: Service
metadata:
  name: skycaption
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8750, targetPort: http, appProtocol: http}
---
apiVersion: v1
kind: Service
metadata:
  name: skycaption-gateway
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: skycaption-gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: skycaption-gateway}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skycaption-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
