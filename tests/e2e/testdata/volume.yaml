# A local volume on w1. Its pod is a DaemonSet's, so that it stays mounted through a drain.
apiVersion: v1
kind: PersistentVolume
metadata: {name: orders}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  local: {path: /data/pv1}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w1]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: orders}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: local
  volumeName: orders
  resources: {requests: {storage: 1Mi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: orders}
spec:
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}}
    spec:
      nodeSelector: {kubernetes.io/hostname: w1}
      terminationGracePeriodSeconds: 1
      volumes: [{name: orders, persistentVolumeClaim: {claimName: orders}}]
      containers:
        - name: orders
          image: "192.0.2.1:5000/busybox"
          imagePullPolicy: IfNotPresent
          command: [sleep, "86400"]
          volumeMounts: [{name: orders, mountPath: /orders}]
