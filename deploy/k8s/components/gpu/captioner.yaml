apiVersion: apps/v1
kind: Deployment
metadata:
  name: skycaption-captioner
spec:
  replicas: 2
  # A surge would wait for a spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: main
          # A name of its own, so that an overlay's `images` can move it without losing the tag's difference.
          image: skycaption-cuda:0.4.0
          env:
            # Named, so that a pod that cannot see its GPU fails instead of running slowly.
            - {name: SKYCAPTION_DEVICE, value: cuda}
          resources:
            requests: {cpu: "4", memory: 6Gi}
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
