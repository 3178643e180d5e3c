# Only a cache: losing it changes no answer, so it has one replica and no disk.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skycaption-redis
  labels: {app.kubernetes.io/component: redis}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: redis}
  template:
    metadata:
      labels: {app.kubernetes.io/component: redis}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999}
      containers:
        - name: main
          image: redis:8
          command: [redis-server]
          args: [--port, "6379", --requirepass, $(REDIS_PASSWORD), --save, "", --maxmemory, 768mb, --maxmemory-policy, allkeys-lru]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: skycaption, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: skycaption-redis
spec:
  selector: {app.kubernetes.io/component: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
