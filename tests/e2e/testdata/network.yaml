# A server behind a Service on one node, and a client on another.
apiVersion: v1
kind: Pod
metadata: {name: server, labels: {app: server}}
spec:
  nodeName: SERVER_NODE
  terminationGracePeriodSeconds: 1
  containers:
    - name: server
      image: 192.0.2.1:5000/busybox
      imagePullPolicy: IfNotPresent
      command: [sh, -c, "mkdir -p /www && echo served >/www/index.html && exec httpd -f -p 8080 -h /www"]
---
apiVersion: v1
kind: Service
metadata: {name: server}
spec:
  selector: {app: server}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  nodeName: CLIENT_NODE
  terminationGracePeriodSeconds: 1
  containers:
    - name: client
      image: 192.0.2.1:5000/busybox
      imagePullPolicy: IfNotPresent
      command: [sleep, "3600"]
