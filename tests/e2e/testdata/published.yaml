# A page on a provisioned volume, behind a LoadBalancer Service.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: published}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: local-path
  resources: {requests: {storage: 1Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: published}
spec:
  selector: {matchLabels: {app: published}}
  template:
    metadata: {labels: {app: published}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: www, persistentVolumeClaim: {claimName: published}}]
      containers:
        - name: web
          image: 192.0.2.1:5000/busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "echo served >/www/index.html && exec httpd -f -p 8080 -h /www"]
          volumeMounts: [{name: www, mountPath: /www}]
---
apiVersion: v1
kind: Service
metadata: {name: published}
spec:
  type: LoadBalancer
  selector: {app: published}
  ports: [{port: 8000, targetPort: 8080}]
