# A workload that loses no request in a drain, provided that the drain respects its budget.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
      containers:
        - name: web
          image: 192.0.2.1:5000/busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "mkdir -p /www; echo served >/www/index.html; trap exit TERM; httpd -f -p 8080 -h /www & wait"]
          readinessProbe: {httpGet: {path: /, port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
          # Keeps serving until every kube-proxy has dropped the endpoint.
          lifecycle: {preStop: {exec: {command: [sleep, "15"]}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080, nodePort: 30080}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: web}}
