# shellcheck shell=sh
# Written by installer. systemd runs it before haproxy starts and, with the master's PID, to reload it.
# A new haproxy takes every server for healthy unless its state file says otherwise, so this writes that file.
config=$1 socket=$2 state=$3 master=${4:-}

# A server that the running haproxy knows keeps its state. Any other starts down unless it is ready now.
server_state() {
	name=$1 endpoint=$2
	address=${endpoint%:*} && address=${address#\[} && address=${address%\]}
	printf '%s\n' "$running" | grep -F " $name $address " && return
	case $(curl -q -sk --noproxy '*' -g -m 1 -o /dev/null -w '%{http_code}' "https://$endpoint/readyz") in
	200 | 401) ;;
	*) echo "0 kubernetes-api 0 $name $address 0 0 1 1 0 8 2 0 6 0 0 0 - ${endpoint##*:} -" ;;
	esac
}

workers() { grep -ls "^PPid:[[:space:]]*$master\$" /proc/[0-9]*/status || true; }

if grep -qF "server-state-file $state" "$config"; then
	running=
	[ -z "$master" ] || running=$(echo 'show servers state kubernetes-api' | curl -q -s --noproxy '*' -m 3 --unix-socket "$socket" telnet://localhost) || true
	{
		echo 1
		while read -r keyword name endpoint _; do
			if [ "$keyword" = server ] && [ "${endpoint##*:}" = 6443 ]; then server_state "$name" "$endpoint" & fi
		done <"$config"
		wait
	} | cat >"$state.new"
	mv "$state.new" "$state"
fi
[ -n "$master" ] || exit 0

# A master that cannot bind or load goes on with its old worker, and tells nobody.
old=$(workers)
kill -USR2 "$master"
tries=0
until workers | grep -qvxF "$old"; do
	tries=$((tries + 1))
	[ "$tries" -lt 150 ] || { echo 'haproxy started no new worker' >&2 && exit 1; }
	sleep 0.1
done
