# Pods that call the API all the time, with the CA and the token that client-go has read at their start.
# Each result is a line in a file on the node, which outlives the pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: caller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: default}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: caller}
spec: {minAvailable: 1, selector: {matchLabels: {app: caller}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: caller}
spec:
  replicas: 2
  selector: {matchLabels: {app: caller}}
  template:
    metadata: {labels: {app: caller}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: caller
          image: "192.0.2.1:5000/busybox"
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -c
            - |
              /kubectl proxy &
              call() { timeout 20 wget -q -O /dev/null http://127.0.0.1:8001/api/v1/namespaces/default; }
              until call; do sleep 1; done
              touch /results/$HOSTNAME
              while sleep 1; do
                if call || { sleep 1 && call; }; then echo ok; else echo "failed at $(date +%T)"; fi >>/results/$HOSTNAME
              done
          readinessProbe: {exec: {command: [sh, -c, "test -e /results/$HOSTNAME"]}, periodSeconds: 2}
          volumeMounts: [{name: kubectl, mountPath: /kubectl}, {name: results, mountPath: /results}]
      volumes:
        - {name: kubectl, hostPath: {path: /opt/kubectl, type: File}}
        - {name: results, hostPath: {path: /var/log/caller, type: DirectoryOrCreate}}
