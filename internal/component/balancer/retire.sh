# shellcheck shell=sh
# Stops a unit and removes our files. The record that lists them goes last, so that a rerun finds the rest.
unit=$1 config=$2 header=$3 record=$4
shift 4
if [ "$(systemctl show --property=LoadState --value "$unit")" != not-found ]; then
	systemctl disable --quiet --now "$unit"
fi
if [ -f "$config" ] && [ "$(head -n 1 "$config")" = "$header" ]; then
	rm -f -- "$config"
fi
if [ -f "$record" ]; then
	while IFS= read -r path; do rm -f -- "$path"; done <"$record"
fi
systemctl daemon-reload
remove_tree "$@" "$record"
