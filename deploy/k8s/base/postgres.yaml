# The catalog of record, on one pod. For failover, use the outside-database component.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: skycaption-postgres
  labels: {app.kubernetes.io/component: postgres}
spec:
  serviceName: skycaption-postgres
  selector:
    matchLabels: {app.kubernetes.io/component: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/component: postgres}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      terminationGracePeriodSeconds: 120
      containers:
        - name: main
          image: postgres:18
          # A matcher opens up to 16 connections.
          args: [--max_connections=300, --shared_buffers=1GB]
          env:
            - {name: POSTGRES_USER, value: skycaption}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: skycaption, key: postgres-password}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            # By TCP, as the server that sets up a new volume answers on the socket.
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=skycaption]
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: catalog, mountPath: /var/lib/postgresql}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: sockets
          emptyDir: {}
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 512Mi}
  volumeClaimTemplates:
    - metadata:
        name: catalog
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: skycaption-postgres
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: postgres}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
