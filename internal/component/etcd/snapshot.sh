# shellcheck shell=sh
# Prints a snapshot. $1 and $2 are one file's path on the host and in etcd's container; the rest goes to etcdctl.
outside=$1 inside=$2
shift 2
container=$(crictl ps --quiet --state running --name '^etcd$' --label io.kubernetes.pod.namespace=kube-system | head -n 1)
[ -n "$container" ] || { echo 'no etcd container is running' >&2 && exit 1; }
trap 'rm -f -- "$outside" "$outside.part"' EXIT
crictl exec "$container" etcdctl "$@" snapshot save "$inside" >&2
# Unlinked before it is sent, so that a lost connection leaves nothing behind.
exec <"$outside"
rm -f -- "$outside"
cat
