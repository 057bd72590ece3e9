# Three replicas under a budget, and a pod that keeps data on a disk of w1. It cannot move, so it has no budget.
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  clusterIP: 172.30.0.80
  selector: {app: shop}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations: TOLERATIONS
      containers:
        - name: shop
          image: 192.0.2.1:5000/busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "mkdir -p /www; echo served >/www/index.html; exec httpd -f -p 8080 -h /www"]
          readinessProbe: {httpGet: {path: /, port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: shop}}
---
apiVersion: v1
kind: Secret
metadata: {name: till}
stringData: {text: made at the start}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: ledger}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  local: {path: /data/ledger}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w1]}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ledger}
spec:
  storageClassName: ""
  volumeName: ledger
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: keeper}
spec:
  replicas: 1
  selector: {matchLabels: {app: keeper}}
  template:
    metadata: {labels: {app: keeper}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: ledger, persistentVolumeClaim: {claimName: ledger}}]
      containers:
        - name: keeper
          image: 192.0.2.1:5000/busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "echo keeping; exec sleep 86400"]
          volumeMounts: [{name: ledger, mountPath: /data}]
