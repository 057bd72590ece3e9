# shellcheck shell=sh
# The routes and packet rules of the installer's pod network. Written by installer; edits are overwritten.
# usage: network.sh show|apply|remove 4|6
verb=$1 family=$2
folder=/var/lib/installer/routed
protocol=201 # tells our routes from all others
chain=INSTALLER-ROUTED
iptables=iptables
[ "$family" = 4 ] || iptables=ip6tables

routes() { ip "-$family" route show proto "$protocol" | awk '{ print $1, $3 }'; }
jumps() { "$iptables" -w -t "$1" -C "$2" -j "$chain" 2>/dev/null; }

show_rules() {
	if jumps "$1" "$2"; then
		"$iptables" -w -t "$1" -S "$chain" | sed -n "s/^-A /rule $1 -A /p"
	fi
}

remove_rules() {
	while jumps "$1" "$2"; do "$iptables" -w -t "$1" -D "$2" -j "$chain"; done
	if "$iptables" -w -t "$1" -S "$chain" >/dev/null 2>&1; then
		"$iptables" -w -t "$1" -F "$chain"
		"$iptables" -w -t "$1" -X "$chain"
	fi
}

case $verb in
show)
	! command -v ip >/dev/null || routes | sed 's/^/route /'
	show_rules nat POSTROUTING
	show_rules filter FORWARD
	;;
apply)
	"$iptables-restore" -w --noflush <"$folder/rules$family"
	# At the end of the chain, so that kube-proxy and the host's own rules come first.
	jumps nat POSTROUTING || "$iptables" -w -t nat -A POSTROUTING -j "$chain"
	jumps filter FORWARD || "$iptables" -w -t filter -A FORWARD -j "$chain"
	# A route that is right is never touched, and one that cannot be added does not hold up the others.
	routes | awk -v protocol="$protocol" -v family="$family" -v file="$folder/routes" '
		{ live[$1] = $2 }
		END {
			while ((getline <file) > 0) {
				if (($1 ~ /:/) != (family == 6)) continue
				if (live[$1] != $2) print "route replace", $1, "via", $2, "proto", protocol
				delete live[$1]
			}
			for (stale in live) print "route del", stale, "proto", protocol
		}' | ip "-$family" -force -batch -
	;;
remove)
	[ -z "$(routes 2>/dev/null)" ] || ip "-$family" route flush proto "$protocol"
	remove_rules nat POSTROUTING
	remove_rules filter FORWARD
	;;
esac
