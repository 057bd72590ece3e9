# shellcheck shell=bash disable=SC2154 # by-hand sets the lists of hosts
# Kubespray's etcd: a service on each control plane, which kubeadm takes for an external one. Sourced by kubespray.sh.

ETCD_SSL=/etc/ssl/etcd/ssl

# Each host has a certificate as a member, as an administrator and for its API server, and holds those of all the others.
etcd_certificates() {
	local host names=DNS:localhost,IP:127.0.0.1
	for host in "${planes[@]}"; do names+=",DNS:$host,IP:$(address "$host")"; done
	on "$first" bash -e <<-END
		install -d -m 700 $ETCD_SSL
		cd $ETCD_SSL
		issue() { out=\$(openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -keyout "\$1-key.pem" -out "\$1.pem" -subj "/CN=etcd-\$1" "\${@:2}" 2>&1) ||
			{ echo "\$out" >&2; return 1; }; }
		issue ca
		for host in ${planes[*]}; do
			for use in member admin node; do
				issue "\$use-\$host" -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=CA:FALSE \\
					-addext extendedKeyUsage=clientAuth,serverAuth -addext subjectAltName=$names
			done
		done
	END
	for host in "${planes[@]:1}"; do on "$first" tar -C /etc/ssl -c etcd | on "$host" tar -C /etc/ssl -x; done
}

# etcd_member HOST NAME PEERS
etcd_member() {
	local address program
	address=$(address "$1")
	for program in etcd etcdctl etcdutl; do
		put "$1" /usr/local/bin/$program 755 <"$("$LABCTL" dir)/../../parts/etcd-3.5/$program"
	done
	put "$1" /etc/etcd.env 640 <<-END
		ETCD_NAME=$2
		ETCD_DATA_DIR=/var/lib/etcd
		ETCD_ADVERTISE_CLIENT_URLS=https://$address:2379
		ETCD_LISTEN_CLIENT_URLS=https://$address:2379,https://127.0.0.1:2379
		ETCD_INITIAL_ADVERTISE_PEER_URLS=https://$address:2380
		ETCD_LISTEN_PEER_URLS=https://$address:2380
		ETCD_INITIAL_CLUSTER=$3
		ETCD_INITIAL_CLUSTER_STATE=new
		ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd
		ETCD_ELECTION_TIMEOUT=5000
		ETCD_HEARTBEAT_INTERVAL=250
		ETCD_AUTO_COMPACTION_RETENTION=8
		ETCD_SNAPSHOT_COUNT=10000
		ETCD_CLIENT_CERT_AUTH=true
		ETCD_TRUSTED_CA_FILE=$ETCD_SSL/ca.pem
		ETCD_CERT_FILE=$ETCD_SSL/member-$1.pem
		ETCD_KEY_FILE=$ETCD_SSL/member-$1-key.pem
		ETCD_PEER_CLIENT_CERT_AUTH=True
		ETCD_PEER_TRUSTED_CA_FILE=$ETCD_SSL/ca.pem
		ETCD_PEER_CERT_FILE=$ETCD_SSL/member-$1.pem
		ETCD_PEER_KEY_FILE=$ETCD_SSL/member-$1-key.pem
		ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
		ETCDCTL_CACERT=$ETCD_SSL/ca.pem
		ETCDCTL_CERT=$ETCD_SSL/admin-$1.pem
		ETCDCTL_KEY=$ETCD_SSL/admin-$1-key.pem
	END
	put "$1" /etc/systemd/system/etcd.service <<-END
		[Service]
		Type=notify
		NotifyAccess=all
		EnvironmentFile=/etc/etcd.env
		ExecStart=/usr/local/bin/etcd
		Restart=always
		RestartSec=10s
		[Install]
		WantedBy=multi-user.target
	END
	on "$1" 'useradd --system --shell /sbin/nologin etcd && chown -R etcd /etc/ssl/etcd && systemctl enable etcd'
}

kubespray_etcd() {
	local host member=0 peers=
	etcd_certificates
	for host in "${planes[@]}"; do peers+=",etcd$((++member))=https://$(address "$host"):2380"; done
	member=0
	for host in "${planes[@]}"; do etcd_member "$host" "etcd$((++member))" "${peers#,}"; done
	# A member's start ends only once there is a quorum.
	for host in "${planes[@]}"; do on "$host" systemctl start --no-block etcd; done
	for host in "${planes[@]}"; do on "$host" systemctl start etcd; done
}
