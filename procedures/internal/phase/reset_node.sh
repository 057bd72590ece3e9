# shellcheck shell=sh
# Removes what a wiped node still has of Kubernetes: the kubelet's start at boot, kube-proxy's rules, the built-in pod networks' settings, and the patches in $1.
[ "$(systemctl show --property=LoadState --value kubelet.service)" = not-found ] || systemctl disable --quiet kubelet.service
for tables in iptables ip6tables; do
	if rules=$("$tables-save" 2>/dev/null) && printf '%s\n' "$rules" | grep -q '^:KUBE-'; then
		printf '%s\n' "$rules" | grep -Ev '^(:|-A )KUBE-| -[jg] KUBE-' | "$tables-restore" -w
	fi
done
for family in ip ip6; do
	if nft list table "$family" kube-proxy >/dev/null 2>&1; then
		nft delete table "$family" kube-proxy
	fi
done
if [ -e /sys/class/net/kube-ipvs0 ]; then
	! command -v ipvsadm >/dev/null || ipvsadm --clear
	ip link delete kube-ipvs0
fi
# A configuration that stays makes the next cluster's node Ready with no network, and hides one whose name sorts later.
cni=/etc/cni/net.d
if [ -e "$cni/10-flannel.conflist" ]; then
	# Its bridge would keep the old range, and the next cluster's pods could not start.
	for link in cni0 flannel.1 flannel-v6.1; do
		[ ! -e "/sys/class/net/$link" ] || ip link delete "$link"
	done
	remove_tree /run/flannel /var/lib/cni/networks/cbr0
fi
rm -f "$cni/10-calico.conflist" "$cni/calico-kubeconfig" "$cni/05-cilium.conflist" "$cni/10-flannel.conflist"
remove_tree "$1"
