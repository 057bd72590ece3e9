# Objects that must come through upgrades and restores intact.
apiVersion: v1
kind: ConfigMap
metadata: {name: keepsake}
data: {text: made at the start}
---
apiVersion: v1
kind: Secret
metadata: {name: keepsake}
stringData: {text: made at the start}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: keepsake}
spec:
  replicas: 1
  selector: {matchLabels: {app: keepsake}}
  template:
    metadata: {labels: {app: keepsake}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: keepsake, image: "192.0.2.1:5000/busybox", imagePullPolicy: IfNotPresent, command: [sleep, "86400"]}
