#!/bin/sh
# Starts kube-proxy. Its settings hold for the whole cluster, so what only a host that shares the machine's kernel needs is here.
set -e

limit=/proc/sys/net/netfilter/nf_conntrack_max
if [ "$(stat -c %a $limit 2>/dev/null)" = 444 ]; then
	# The connection table is the machine's: kube-proxy sizes private copies.
	for file in $limit /sys/module/nf_conntrack/parameters/hashsize; do
		cat "$file" >"/tmp/${file##*/}"
		mount --bind "/tmp/${file##*/}" "$file"
	done
	config=/var/lib/kube-proxy/config.conf
	if [ ! -e /proc/net/ip_vs ] && grep -qs '^mode: ipvs' $config; then
		sed 's/^mode: ipvs/mode: iptables/' $config >/tmp/config.conf
		set -- "$@" --config=/tmp/config.conf
	fi
fi
exec /usr/local/libexec/kube-proxy "$@"
