# The default server block. fillCoreDNS puts the cluster's own values in place of the words in capitals.
errors: true
health:
  default: {data: {lameduck: 5s}}
ready: true
prometheus: ":9153"
cache: 30
loop: true
reload: true
loadbalance: true
hosts:
  default: {priority: 1, file: /etc/coredns/Hosts, data: {fallthrough: ""}}
kubernetes:
  default:
    priority: 1
    zone: [DOMAIN, in-addr.arpa, ip6.arpa]
    data: {pods: insecure, fallthrough: [in-addr.arpa, ip6.arpa], ttl: 5}
template:
  default:
    enabled: WILDCARD
    priority: 1
    class: IN
    type: RECORD
    zone: "CLUSTER"
    data:
      match: '^(.*\.)?PATTERN\.$'
      answer: "{{ .Name }} 3600 IN RECORD ADDRESS"
  reject-aaaa:
    enabled: ONLYV4
    priority: 1
    class: IN
    type: AAAA
    data:
      authority: "{{ .Name }} 3600 IN SOA coredns.kube-system.svc.DOMAIN. hostmaster.coredns.kube-system.svc.DOMAIN. (3600 3600 3600 3600 3600)"
forward: [., /etc/resolv.conf]
