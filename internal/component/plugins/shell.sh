# shellcheck shell=sh
# Runs a plugin's commands within the limit $1, as the user $3 or as root if that is empty.
# It prints the variables that the other arguments name.
# The commands come in the environment, so that no process list shows them.
limit=$1 overdue=$2 user=$3
shift 3
if [ -z "$user" ] && [ -r /etc/kubernetes/admin.conf ]; then
    export KUBECONFIG="${KUBECONFIG:-/etc/kubernetes/admin.conf}"
fi
# shellcheck disable=SC2016
set -- bash -c 'cd; installer_names=("$@"); set --; eval "$INSTALLER_COMMANDS" >&2 || exit
for installer_name in "${installer_names[@]}"; do printf "%s\0" "${!installer_name}"; done' plugin "$@"
[ -z "$user" ] || set -- runuser -u "$user" -- "$@"
limited "$limit" "the step $overdue" "$@"
