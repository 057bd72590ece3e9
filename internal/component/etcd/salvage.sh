# shellcheck shell=sh
# Replays the log of the member in the data folder $1 on a copy, with the image $2 and in a network of its own, and
# leaves a snapshot of the result as $3. Prints etcdctl's JSON for some of the objects below the prefix $4:
# the Lease that was renewed last, the Nodes' keys, and kubeadm's two ConfigMaps. Exits with 65 if the data is no good.
data=$1 image=$2 snapshot=$3 prefix=$4
work=$snapshot.work name=installer-salvage
containers() { ctr --namespace k8s.io "$@" </dev/null; }
etcdctl() { containers tasks exec --exec-id "etcdctl-$(date +%s%N)" "$name" etcdctl "$@"; }
clean() {
	containers tasks delete --force "$name" >/dev/null 2>&1 || true
	containers containers delete "$name" 2>/dev/null || true
	remove_tree "$work"
}
clean
trap clean EXIT
install -d -m 700 "$work"

[ -d "$data/member/wal" ] || { echo "$data has no log" >&2 && exit 65; }
size=$(du -skL "$data/member" | cut -f 1)
free=$(df -Pk "$work" | awk 'NR == 2 { print $4 }')
if [ "$free" -lt $((size * 3)) ]; then
	echo "replaying etcd's log needs $((size * 3 / 1024)) MiB in ${snapshot%/*}, which has $((free / 1024))" >&2
	exit 1
fi
written() { stat -L -c %y "$data/member/snap/db"; }
before=$(written)
cp -pRL "$data/member" "$work/member"
[ "$(written)" = "$before" ] || { echo "etcd's data changed while it was copied; try again" >&2 && exit 1; }

# The quota is out of reach, or a full member would raise its alarm again.
containers run --detach --log-uri "file://$work/log" --mount "type=bind,src=$work,dst=$work,options=rbind:rw" \
	"$image" "$name" \
	etcd --data-dir="$work" --force-new-cluster --quota-backend-bytes=1099511627776 \
	--listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379 \
	--listen-peer-urls=http://127.0.0.1:2380 >&2
# A read that needs a leader is answered only once the whole log has been applied.
deadline=$(($(date +%s) + 600))
until etcdctl get "$prefix/leases/" --prefix --sort-by=MODIFY --order=DESCEND --limit=1 --write-out=json \
	>"$work/newest" 2>"$work/errors"; do
	if ! containers tasks list | grep -q "^$name .*RUNNING" || [ "$(date +%s)" -gt "$deadline" ]; then
		# Only etcd's own verdict counts: one that is slow or was killed may have the newest data.
		! grep -E -m 1 '^panic|^fatal error: fault|"level":"(panic|fatal)"' "$work/log" >&2 || exit 65
		tail -q -n 3 "$work/errors" "$work/log" >&2
		exit 1
	fi
	sleep 0.3
done
etcdctl snapshot save "$work/snapshot.db" >&2
sync "$work/snapshot.db"
mv "$work/snapshot.db" "$snapshot"
cat "$work/newest"
etcdctl get "$prefix/minions/" --prefix --keys-only --write-out=json
etcdctl get "$prefix/configmaps/kube-system/kubeadm-config" --write-out=json
etcdctl get "$prefix/configmaps/kube-system/kubelet-config" --write-out=json
