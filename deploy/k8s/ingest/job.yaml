# Indexes the volume claim "imagery". Each pod reads and tiles its share of the files.
apiVersion: batch/v1
kind: Job
metadata:
  name: skycaption-ingest
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 6
  podFailurePolicy:
    rules:
      # The next pod resumes where an evicted one stopped.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: skycaption:0.4.0
          # Status 3 is a finished run that skipped some files, which the log names. A retry would skip them again.
          command: [sh, -c, 'skycaption index "$@" || [ $? -eq 3 ]', ingest]
          args:
            - --shard=$(JOB_COMPLETION_INDEX)/4
            - --server=dns:///skycaption-gateway:50051
            - --format=json
            - /imagery
          env:
            - {name: SKYCAPTION_NAMESPACE, value: imagery}
            - name: SKYCAPTION_TOKEN
              valueFrom:
                secretKeyRef: {name: skycaption, key: ingest-key}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
          volumeMounts:
            - {name: imagery, mountPath: /imagery, readOnly: true}
      volumes:
        - name: imagery
          persistentVolumeClaim: {claimName: imagery, readOnly: true}
