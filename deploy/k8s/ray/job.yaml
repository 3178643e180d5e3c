# Indexes the volume claim "imagery" on a Ray cluster that lasts as long as the job. Its workers read and caption.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: skycaption-ray
spec:
  entrypoint: sh /opt/skycaption/index.sh --ray=auto --server=dns:///skycaption-gateway:50051 --format=json /imagery
  # If the head is lost, a new cluster resumes where the last stopped.
  backoffLimit: 3
  # KubeRay starts the job only once every pod is ready, which on a cluster that is too small is never.
  preRunningDeadlineSeconds: 1800
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    metadata: &labelled
      labels: {app.kubernetes.io/name: skycaption, app.kubernetes.io/component: ingest, skycaption/ray: "true"}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: &confined-pod
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: &image skycaption-ray:0.4.0
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    headGroupSpec:
      # The head plans and publishes, and captions nothing.
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        metadata: *labelled
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *confined-pod
          containers:
            - name: main
              image: *image
              securityContext: *confined
              # The key is given to each pod, and not to the job, whose settings the dashboard shows.
              env: &settings
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
                - {name: SKYCAPTION_NAMESPACE, value: imagery}
                - name: SKYCAPTION_TOKEN
                  valueFrom:
                    secretKeyRef: {name: skycaption, key: ingest-key}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {memory: 8Gi}
              volumeMounts: &mounts
                - {name: tmp, mountPath: /tmp}
                - {name: imagery, mountPath: /imagery, readOnly: true}
          volumes: &volumes
            - {name: tmp, emptyDir: {sizeLimit: 10Gi}}
            - name: imagery
              persistentVolumeClaim: {claimName: imagery, readOnly: true}
    workerGroupSpecs:
      - groupName: captioning
        replicas: 4
        minReplicas: 1
        maxReplicas: 1000
        # One process for each core, each with a model of its own. No pixels go through the object store.
        rayStartParams: {num-cpus: "4", object-store-memory: "200000000"}
        template:
          metadata: *labelled
          spec:
            automountServiceAccountToken: false
            enableServiceLinks: false
            securityContext: *confined-pod
            containers:
              - name: main
                image: *image
                securityContext: *confined
                env: *settings
                resources:
                  requests: {cpu: "4", memory: 10Gi}
                  limits: {memory: 10Gi}
                volumeMounts: *mounts
            volumes: *volumes
