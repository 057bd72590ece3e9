# Three pods with scratch space that can run on w1 alone.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pinned}
spec:
  replicas: 3
  selector: {matchLabels: {app: pinned}}
  template:
    metadata: {labels: {app: pinned}}
    spec:
      nodeSelector: {kubernetes.io/hostname: w1}
      terminationGracePeriodSeconds: 1
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
        - name: main
          image: 192.0.2.1:5000/busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "86400"]
          volumeMounts: [{name: scratch, mountPath: /scratch}]
