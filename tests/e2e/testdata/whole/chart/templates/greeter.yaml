apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter}
spec:
  selector: {matchLabels: {app: greeter}}
  template:
    metadata: {labels: {app: greeter}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: greeter
          image: 192.0.2.1:5000/busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "echo {{ .Values.greeting }}; exec sleep 86400"]
