apiVersion: apps/v1
kind: Deployment
metadata:
  name: skycaption-encoder
  labels: {app.kubernetes.io/component: encoder}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: encoder}
  template:
    metadata:
      labels: {app.kubernetes.io/component: encoder}
    spec:
      containers:
        - name: main
          args: [serve, encoder]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: skycaption, key: redis-password}
            - name: SKYCAPTION_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@skycaption-redis:6379
          resources:
            requests: {cpu: "1", memory: 2304Mi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: skycaption-encoder
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: encoder}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: skycaption-encoder
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: skycaption-encoder}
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
  name: skycaption-encoder
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: encoder}
