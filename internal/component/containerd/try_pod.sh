# shellcheck shell=sh
# Starts and removes an empty pod on the host's network, through the socket $1. containerd loads with a runtime or a
# sandbox image that does not exist, and fails only here. The kubelet removes a pod that a killed run leaves.
config=$(mktemp)
trap 'rm -f "$config"' EXIT
cat >"$config" <<END
{
  "metadata": {"name": "installer-trial", "namespace": "kube-system", "uid": "$(cat /proc/sys/kernel/random/uuid)"},
  "linux": {"cgroup_parent": "/system.slice", "security_context": {"namespace_options": {"network": 2}}}
}
END
pod=$(crictl --runtime-endpoint "unix://$1" --timeout 20s runp "$config")
crictl --runtime-endpoint "unix://$1" --timeout 20s rmp --force "$pod" >/dev/null 2>&1 || true
