# shellcheck shell=sh
# Prints those of the modules whose effect is absent. A kernel may have one built in, and then no trace of it by name.
in_effect() {
	[ ! -d "/sys/module/$1" ] || return 0
	case $1 in
	br_netfilter) [ -d /proc/sys/net/bridge ] ;;
	nf_conntrack) [ -e /proc/sys/net/netfilter/nf_conntrack_max ] ;;
	nf_defrag_ipv6) [ -e /proc/sys/net/netfilter/nf_conntrack_frag6_timeout ] ;;
	nf_nat) grep -qsx MASQUERADE /proc/net/ip_tables_targets ;;
	nf_reject_ipv6) grep -qsx REJECT /proc/net/ip6_tables_targets ;;
	ip6table_filter) grep -qsx filter /proc/net/ip6_tables_names ;;
	ip_vs) [ -e /proc/net/ip_vs ] ;;
	*) grep -qswF -e "$1" /proc/filesystems ;;
	esac && return
	builtin=/lib/modules/$(uname -r)/modules.builtin
	[ -e "$builtin" ] && tr - _ <"$builtin" | grep -qF -e "/$1.ko"
}
for module; do
	in_effect "$module" || printf '%s\n' "$module"
done
