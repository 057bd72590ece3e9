# The two kinds of pod that a drain of w1 would lose.
apiVersion: v1
kind: Pod
metadata: {name: ownerless, labels: {app: precious}}
spec:
  nodeName: w1
  terminationGracePeriodSeconds: 1
  containers:
    - {name: main, image: "192.0.2.1:5000/busybox", imagePullPolicy: IfNotPresent, command: [sleep, "86400"]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: precious}
spec:
  replicas: 1
  selector: {matchLabels: {app: precious, owned: "yes"}}
  template:
    metadata:
      labels: {app: precious, owned: "yes"}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      nodeSelector: {kubernetes.io/hostname: w1}
      terminationGracePeriodSeconds: 1
      containers:
        - {name: main, image: "192.0.2.1:5000/busybox", imagePullPolicy: IfNotPresent, command: [sleep, "86400"]}
