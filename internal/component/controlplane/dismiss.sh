# shellcheck shell=sh
# Tells the API server in container $1, which other hosts reach at address $2 and port $3, to stop. $4 is iptables or ip6tables.
#
# Between refusing requests and sending its GOAWAY, the server answers 503. So for that moment, data from other hosts is held back:
# their requests then lie beyond the GOAWAY, and HTTP/2 clients send them again on a new connection, with no error.
container=$1 address=$2 port=$3 iptables=$4

rule() {
	verb=$1
	shift
	"$iptables" -w 5 "$verb" INPUT ! -i lo -d "$address" -p tcp --dport "$port" "$@" 2>/dev/null
}
refuse_new() { rule "$1" --syn -j REJECT --reject-with tcp-reset; }
hold_back() { rule "$1" --tcp-flags PSH PSH -j DROP; }
trap 'while hold_back -D; do :; done; while refuse_new -D; do :; done' EXIT
trap 'exit 1' TERM INT HUP
# A connection that is still in its TLS handshake gets no GOAWAY, so those end first. Without the rules, the 503 says to try again.
if refuse_new -I; then
	sleep 0.3
	hold_back -I || true
fi

crictl --runtime-endpoint unix:///run/containerd/containerd.sock --timeout 60s stop --timeout 8 "$container" >/dev/null 2>&1 &
tries=30
while [ $((tries -= 1)) -gt 0 ] && ss -Hltnp "sport = :$port" | grep -q kube-apiserver; do
	sleep 0.1
done
sleep 0.3 # the GOAWAY follows the listener's end, and nothing shows when it has left
