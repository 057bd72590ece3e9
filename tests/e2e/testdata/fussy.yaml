# A pod on each worker, which is ready only while its kubelet's configuration lacks one value.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: fussy}
spec:
  selector: {matchLabels: {app: fussy}}
  template:
    metadata: {labels: {app: fussy}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: kubelet, hostPath: {path: /var/lib/kubelet}}]
      containers:
        - name: fussy
          image: 192.0.2.1:5000/busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "1000000"]
          volumeMounts: [{name: kubelet, mountPath: /kubelet, readOnly: true}]
          readinessProbe:
            exec: {command: [sh, -c, "! grep -q 'eventBurst: 666' /kubelet/config.yaml"]}
            periodSeconds: 2
            timeoutSeconds: 10
