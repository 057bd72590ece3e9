# shellcheck shell=sh disable=SC2034,SC2154,SC2317 # the files of this folder are one script, which this one ends
# With no argument it takes a backup as the timer would, and with an occasion such as before-v1.31.4 one that is kept
# apart from those. It prints the name, and exits with 3 if the backup is on this host and only the bucket has failed.
# With --proof it takes one as the timer would, but drops it if the bucket fails and the host has earlier ones.
set -u
umask 077
export LC_ALL=C
unset http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY

root=${INSTALLER_ROOT-}
config=$root/etc/installer-backup
state=$root/var/lib/installer
store=$root/var/lib/installer-backups
kubernetes=$root/etc/kubernetes
outcome=$state/last-backup

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# setting FILE KEY
setting() { sed -n "s/^$2 //p" "$config/$1"; }

# Where sha256sum does not use the processor's instructions for it, openssl is several times as fast.
sha256=sha256sum
! openssl dgst -sha256 -r </dev/null >/dev/null 2>&1 || sha256='openssl dgst -sha256 -r'
digest() { $sha256 | cut -c 1-64; }

# Reads names of backups, and prints those that are too many. A new one stays even if the clock has gone back.
surplus() {
	if [ -n "$name" ]; then grep -vxF "$name" | sort -r | tail -n "+$keep"; else sort -r | tail -n "+$((keep + 1))"; fi
}

# own NAME READER: whether this node took the backup, and of the same kind as the new one. READER prints a card.
own() {
	rest=${1#"$cluster"-????????T??????Z-}
	[ "$rest" != "$1" ] || return 1
	case $rest in
	"$node") [ -z "$occasion" ] ;;
	# A name cannot tell an occasion from the end of a longer node name.
	"$node"-*)
		[ -n "$occasion" ] || return 1
		card=$("$2" "$1") || exit
		[ "$(printf '%s\n' "$card" | field node)" = "$node" ]
		;;
	*) false ;;
	esac
}

local_card() { cat "$folder/$1.json"; }

own_on_host() {
	for file in "$folder"/*.tar.gz; do
		old=$(basename "$file" .tar.gz)
		if [ -e "$folder/$old.json" ] && own "$old" local_card; then echo "$old"; fi
	done
}

prune() {
	own_on_host | surplus | while read -r old; do
		{ echo "$folder/$old" >"$work/unfinished"; } 2>/dev/null || true # the disk may be full
		rm -f "$folder/$old.json" "$folder/$old.tar.gz"
	done
}

# Prunes both kinds down to keep, so that a lower keep makes room.
make_room() {
	mkdir -p "$work" 2>/dev/null || true
	id=$(cluster_id "$kubernetes/pki")
	folder=$store/$id name='' asked=$occasion
	for occasion in '' any; do prune; done
	occasion=$asked
}

# Removes what a run has left, which includes an archive that was without its card when that run was killed.
tidy() {
	if [ -s "$work/unfinished" ] && read -r left <"$work/unfinished" && [ ! -e "$left.json" ]; then
		rm -f "$left.tar.gz"
	fi
	remove_tree "$work"
}

# The members follow each other by half a minute, or by less if the schedule is frequent.
await_turn() {
	step=$((($(date +%s) - $(stat -c %Y "$outcome" 2>/dev/null || echo 0)) / 10))
	[ "$step" -ge 0 ] && [ "$step" -le 30 ] || step=30
	self=$(ask_etcd maintenance/status '{}' | field member_id)
	place=$(ask_etcd cluster/member/list '{}' | field ID | sort | grep -nxF "$self" | cut -d : -f 1)
	sleep $(((${place:-1} - 1) * step))
}

back_up() {
	tidy
	make_room
	mkdir -p "$work"
	chmod 700 "$store"
	cd "$work"
	patiently read_cluster
	require_current
	require_room
	capture
	folder=$store/$id
	name=$cluster-$(echo "$time" | tr -d :-)-$node${occasion:+-$occasion}
	pack
	pending=$config/bucket
	# A proof is tried until it succeeds, and the failed ones would displace the timer's backups.
	if [ -n "$proof" ] && [ -e "$pending" ] && [ -n "$(own_on_host)" ]; then
		upload archive card "the new one is dropped, since"
		pending=
	fi
	mkdir -p "$folder"
	echo "$folder/$name" >unfinished
	sync archive card unfinished
	mv archive "$folder/$name.tar.gz"
	sync "$folder"
	mv card "$folder/$name.json"
	sync "$folder" "$store"
	echo "$name"
	prune
	[ -e "$pending" ] || return 0
	trap '[ $? = 0 ] || exit 3' EXIT
	upload "$folder/$name.tar.gz" "$folder/$name.json" "the backup is kept on this host, but"
}

# record RESULT: leaves the outcome for `installer status`, with the time at which the next run is due.
record() {
	schedule=$(sed -n 's/^OnCalendar=//p' "$root/etc/systemd/system/installer-backup.timer" 2>/dev/null)
	next=$(systemd-analyze calendar "$schedule" 2>/dev/null | sed -n 's/^ *\(Next elapse\|(in UTC)\): //p' | tail -n 1)
	[ -z "$next" ] || next=$(date -d "$next" +%s 2>/dev/null)
	text=$(printf 'time %s\nresult %s\nschedule %s\nnext %s' "$(date +%s)" "$1" "$schedule" "$next")
	# A full disk has no room for a second file.
	{ printf '%s\n' "$text" >"$outcome.new" && mv "$outcome.new" "$outcome"; } 2>/dev/null ||
		printf '%s\n' "$text" >"$outcome"
}

[ -r "$config/settings" ] || fail "$config/settings cannot be read; run this as root, after \`installer apply\`"
cluster=$(setting settings cluster) node=$(setting settings node) keep=$(setting settings keep)
etcd=$(setting settings etcd) api=$(setting settings api)
[ "$keep" -ge 1 ] || fail "$config/settings is damaged; run \`installer apply\`"
work=$store/.unfinished-$node occasion='' proof=''
cd / && exec 9>"$root/run/installer-backup.lock" || exit

case ${1-} in
--stopped) # systemd runs this after the service, which may have been killed
	case ${SERVICE_RESULT-success} in success | exit-code) ;; *) record "systemd ended the run: $SERVICE_RESULT" ;; esac
	! flock -n 9 || tidy
	exit
	;;
--proof) proof=yes ;;
--timer) await_turn 2>/dev/null ;;
-* | *[!a-z0-9.-]*) fail "usage: installer-backup [OCCASION], in lower-case letters, digits, dots and dashes" ;;
*) occasion=${1-} ;;
esac
[ ! -e "$state/joining" ] || fail "this node is in the middle of a join or a restore"
flock -w 1800 9 || fail "another backup has been running for half an hour"

trap 'tidy; exit 1' HUP INT TERM PIPE
# Not in a condition, where set -e would have no effect.
{ said=$(set -e; exec 2>&1 >&3; back_up); code=$?; } 3>&1
tidy
if [ "$code" = 0 ]; then
	rm -f "$state/backup-due"
	record ok
	systemctl reset-failed installer-backup.service 2>/dev/null # or an earlier failure would still count
	exit 0
fi
reason=$(printf '%s\n' "${said:-it ended with $code}" | uniq | tail -n 3 | tr '\n' ';' | sed 's/;$//; s/;/; /g; s/  */ /g')
record "$reason"
printf '%s\n' "$reason" >&2
exit "$code"
