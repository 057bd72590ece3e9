# One replica and a budget that needs it: no drain can ever evict it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: stubborn}
spec:
  replicas: 1
  selector: {matchLabels: {app: stubborn}}
  template:
    metadata: {labels: {app: stubborn}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: stubborn, image: "192.0.2.1:5000/busybox", imagePullPolicy: IfNotPresent, command: [sleep, "3600"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: never-met}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: stubborn}}
