# shellcheck shell=bash
# Prints what a host holds and runs, one fact to a line. "fault TEXT" is trouble, and "json NAME ..." holds many facts.
pki=/etc/kubernetes/pki

json() { echo "json $1 $(tr -d '\n')"; }

api() {
	curl -sk --max-time 5 --cert $pki/apiserver-kubelet-client.crt --key $pki/apiserver-kubelet-client.key \
		"https://127.0.0.1:6443$1" "${@:2}"
}

balancer() {
	perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(shift) or die $!; print $s shift, "\n"; print <$s>' \
		/run/haproxy.sock "$1"
}

# The read comes first and the search for it last, since a request is logged after its answer.
read_name=read-$RANDOM$RANDOM
[[ ! -e $pki/ca.key ]] || api "/api/v1/namespaces/audited/configmaps/$read_name" >/dev/null

find /etc /opt /usr/local /var/lib/kubelet/{config.yaml,kubeadm-flags.env} -type f -not -path '/etc/kubernetes/tmp/*' \
	-printf 'mode %p %m\n' 2>/dev/null
# The backups' copy of the inventory records what apply was given, whether or not that took effect.
find /etc /opt /usr/local /var/lib/kubelet/{config.yaml,kubeadm-flags.env} -type f -not -path '/etc/kubernetes/tmp/*' \
	-not -path /etc/installer-backup/cluster.yaml -size -1024k -exec sha256sum {} + 2>/dev/null | awk '{ print "file", $2, $1 }'
awk '!/^#/ { for (i = 2; i <= NF; i++) print "hosts", $1, $i }' /etc/hosts
sysctl net.ipv4.{ip_forward,tcp_keepalive_{time,intvl,probes},tcp_fin_timeout} | sed 's/^/sysctl /'
dpkg-query -W -f 'package ${Package} ${db:Status-Status}\n'

if [[ -e /etc/haproxy/haproxy.cfg ]]; then
	balancer 'show info' | sed -n 's/^Maxconn: /haproxy maxconn=/p'
	balancer 'show stat' | awk -F, '$2 ~ /^cp/ { print "backend", $2, $18 }'
fi

if [[ -e /etc/kubernetes/kubelet.conf ]]; then
	# A kubelet with bad settings can serve for a moment before it exits.
	age=$(ps -o etimes= -p "$(systemctl show -p MainPID --value kubelet)" 2>/dev/null)
	((${age:-0} >= 10)) || echo "fault the kubelet has not stayed up for 10 s"
	crictl --timeout 5s info | json containerd
	curl -s --max-time 5 http://127.0.0.1:10249/configz | json kube-proxy
	grep -o '"policyName":"[a-z]*"' /var/lib/kubelet/cpu_manager_state | tr -d '"' | sed 's/.*:/cpu-policy /'
fi

if [[ -e $pki/ca.key ]]; then
	for name in etcd kube-apiserver kube-controller kube-scheduler; do
		pid=$(pgrep -ox $name) || { echo "fault $name does not run" && continue; }
		tr '\0' '\n' <"/proc/$pid/cmdline" | sed "s/^/$name /"
	done
	[[ $(api /readyz) == ok ]] || echo "fault the API server is not ready"
	api '/api/v1/namespaces/default/pods?dryRun=All' -H 'Content-Type: application/json' -d '{"metadata": {"name": "p"},
		"spec": {"hostPID": true, "containers": [{"name": "p", "image": "none"}]}}' |
		grep -o 'violates PodSecurity' | sed 's/^/hostPID /'
	curl -s --max-time 5 --cacert $pki/ca.crt --resolve api.soak.test:6443:127.0.0.1 -o /dev/null \
		https://api.soak.test:6443/livez && echo "serves api.soak.test"
	curl -s --max-time 5 --cacert $pki/etcd/ca.crt --cert $pki/etcd/healthcheck-client.crt \
		--key $pki/etcd/healthcheck-client.key -d "{\"key\": \"$(printf /registry/secrets/default/till | base64)\"}" \
		https://127.0.0.1:2379/v3/kv/range | grep -oP '"value":"\K[^"]+' | base64 -d | head -c 7 | tr -cd '[:print:]' |
		awk '{ print "secret", ($0 == "k8s:enc" ? "encrypted" : "plain") }'
	tail -n 2000 /var/log/kubernetes/audit/audit.log | grep -F "$read_name" | grep -oP '"level":"\K\w+' |
		sed 's/^/audited /'
fi
true
