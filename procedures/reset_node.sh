# shellcheck shell=sh
# Removes what a wiped node still has of Kubernetes: the kubelet's start at boot, kube-proxy's rules, and the patches in $1.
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
rm -rf -- "$1"
