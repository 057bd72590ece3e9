# shellcheck shell=sh
# Runs the $2 commands of the list $1, which come in HOOK_0, HOOK_1 and so on, so that no process list shows them.
# With $3, they run only while that record of a debt exists, and it goes once all have succeeded.
list=$1 count=$2 debt=${3-}
if [ -n "$debt" ]; then
	[ -e "$debt" ] || exit 0
	read -r INSTALLER_EVENT <"$debt"
	export INSTALLER_EVENT
fi
cd /
i=0
while [ "$i" -lt "$count" ]; do
	sh -ec "eval \"\$HOOK_$i\"" "${list}[$i]" </dev/null >&2 || {
		status=$?
		echo "${list}[$i] failed" >&2
		exit "$status"
	}
	i=$((i + 1))
done
[ -z "$debt" ] || rm -f "$debt"
