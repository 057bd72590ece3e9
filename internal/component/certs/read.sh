# shellcheck shell=sh
# Prints "kind path data" for each certificate of a node, with the data in base64. No private key leaves the host.
# $1 is "all" for a control plane's, and anything else for the kubelet's alone.
from_file() {
	printf '%s %s ' "$1" "$2"
	[ ! -f "$2" ] ||
		awk '/-END CERTIFICATE-/ { exit } inside { printf "%s", $1 } /-BEGIN CERTIFICATE-/ { inside = 1 }' "$2" | tr -d '\r'
	echo
}
field() { sed -n "s/^ *$1: *//p" "$2" | head -n 1 | tr -d '"\r'; }

if [ "$1" = all ]; then
	for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt; do
		if [ -f "${file%.crt}.key" ]; then from_file file "$file"; elif [ -f "$file" ]; then from_file keyless "$file"; fi
	done
	for name in admin super-admin controller-manager scheduler; do
		file=/etc/kubernetes/$name.conf
		[ ! -f "$file" ] || echo "kubeconfig $file $(field client-certificate-data "$file")"
	done
fi

file=/etc/kubernetes/kubelet.conf
[ -f "$file" ] || exit 0
data=$(field client-certificate-data "$file")
path=$(field client-certificate "$file")
if [ -n "$data" ]; then
	echo "kubelet-kubeconfig $file $data"
elif [ -n "$path" ]; then
	from_file kubelet "$path"
fi
