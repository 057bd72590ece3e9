/services/metrics:
  <<: *flag
  description: Opens the metrics of haproxy, etcd, the scheduler and the controller manager on each host's internal address.
  default: false
