# shellcheck shell=sh
# Runs the $4 commands of the list $3, which come in HOOK_0, HOOK_1 and so on, so that no process list shows them.
# Each has the limit $1. With $5, they run only while that record of a debt exists, which goes once all succeed.
limit=$1 overdue=$2 list=$3 count=$4 debt=${5-}
if [ -n "$debt" ]; then
	[ -e "$debt" ] || exit 0
	read -r INSTALLER_EVENT <"$debt"
	export INSTALLER_EVENT
fi
cd /
i=0
while [ "$i" -lt "$count" ]; do
	limited "$limit" "${list}[$i] $overdue" sh -ec "eval \"\$HOOK_$i\"" "${list}[$i]" >&2 || {
		status=$?
		echo "${list}[$i] failed" >&2
		exit "$status"
	}
	i=$((i + 1))
done
[ -z "$debt" ] || rm -f "$debt"
