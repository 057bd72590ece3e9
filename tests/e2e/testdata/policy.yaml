apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: trusted-only}
spec:
  podSelector: {matchLabels: {app: server}}
  ingress: [{from: [{podSelector: {matchLabels: {trusted: "yes"}}}]}]
