apiVersion: apps/v1
kind: Deployment
metadata:
  name: skycaption-captioner
  labels: {app.kubernetes.io/component: captioner}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: captioner}
  template:
    metadata:
      labels: {app.kubernetes.io/component: captioner}
    spec:
      containers:
        - name: main
          args: [serve, captioner]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: skycaption, key: redis-password}
            - name: SKYCAPTION_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@skycaption-redis:6379
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: skycaption-captioner
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: captioner}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: skycaption-captioner
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: skycaption-captioner}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skycaption-captioner
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: captioner}
