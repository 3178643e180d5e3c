apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: skycaption-matcher
  labels: {app.kubernetes.io/component: matcher}
spec:
  serviceName: skycaption-matcher
  podManagementPolicy: Parallel
  # The volumes hold only snapshots, which a matcher rebuilds from the catalog.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector:
    matchLabels: {app.kubernetes.io/component: matcher}
  template:
    metadata:
      labels: {app.kubernetes.io/component: matcher}
    spec:
      securityContext: {fsGroup: 10001}
      initContainers:
        # Replicas that start together take turns, by a lock in the database.
        - name: migrate
          image: skycaption:0.4.0
          args: [migrate]
          envFrom:
            - configMapRef: {name: skycaption}
          env:
            - name: SKYCAPTION_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: skycaption, key: database-url}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: main
          args: [serve, matcher]
          env:
            - name: SKYCAPTION_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: skycaption, key: database-url}
            - {name: SKYCAPTION_SHARD, value: 0/1}
            - {name: SKYCAPTION_ARCHIVE, value: /data}
          resources:
            requests: {cpu: "1", memory: 6Gi}
            limits: {memory: 12Gi}
          volumeMounts:
            - {name: snapshots, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: snapshots
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: skycaption-matcher
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: matcher}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: skycaption-matcher
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: skycaption-matcher}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skycaption-matcher
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: matcher}
