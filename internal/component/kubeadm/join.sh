# shellcheck shell=sh
# Runs the command after $1 with its input in the file $1, which holds a token and so lives only as long.
# A kubelet with no folder of manifests logs an error every second.
trap 'rm -f "$config"' EXIT
config=$1
shift
(umask 077; cat >"$config")
mkdir -p /etc/kubernetes/manifests
"$@"
