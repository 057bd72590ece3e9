apiVersion: v1
kind: ConfigMap
metadata: {name: notes, namespace: default}
data: {from: a manifest}
