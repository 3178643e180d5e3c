apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # Callers learn of a new pod from DNS, whose answers are cached. The next old pod stays until they have.
  minReadySeconds: 40
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      # The pause before SIGTERM, the 20 s that calls have to finish, and time for a matcher's snapshot.
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: skycaption}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: main
          image: skycaption:0.4.0
          envFrom:
            - configMapRef: {name: skycaption}
          env:
            - name: SKYCAPTION_TOKEN
              valueFrom:
                secretKeyRef: {name: skycaption, key: token}
            # Math libraries would otherwise start a thread for each of the node's cores.
            - name: SKYCAPTION_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: monitor, containerPort: 9090}
          # /healthz answers while models and the index load, so a slow start is never taken for a hang.
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 10
            failureThreshold: 12
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # New connections still arrive until every node has dropped the pod from its Service.
            preStop:
              sleep: {seconds: 5}
