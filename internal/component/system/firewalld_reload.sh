# shellcheck shell=sh
# A reload empties iptables, and nothing else would bring back the pods' host ports.
# Where iptables is firewalld's own backend, restoring the old rules would undo the reload.
firewall-cmd --check-config
four='' six=''
if ! grep -qs '^FirewallBackend=iptables' /etc/firewalld/firewalld.conf; then
	four=$(iptables-save 2>/dev/null) || true
	six=$(ip6tables-save 2>/dev/null) || true
fi
firewall-cmd --reload
[ -z "$four" ] || printf '%s\n' "$four" | iptables-restore -w
[ -z "$six" ] || printf '%s\n' "$six" | ip6tables-restore -w
