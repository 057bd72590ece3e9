# shellcheck shell=sh
# $1 is refresh, offered, upgradable, patchable, install, refresh-and-install, upgrade, patch or remove; the rest are
# packages. $SPARED holds patterns of packages to leave alone. Exit code 75 means that a lock is held.
# patchable prints "STATE NAME VERSION", where STATE is newer, kept (back) or unfinished. patch finishes the last kind.
verb=$1
shift
# needrestart would restart every service that uses an updated library, containerd and haproxy among them.
export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1 NEEDRESTART_SUSPEND=1
fetched=/run/installer-apt-lists
scratch='' stale=''
trap '[ -z "$scratch" ] || rm -rf "$scratch"' EXIT

attempt() {
	output=$("$@" 2>&1 </dev/null) && return
	if printf '%s\n' "$output" | grep -m 1 -e 'Could not get lock' -e 'locked by another process' >&2; then
		exit 75
	fi
	return 1
}

fail() {
	printf '%s\n' "$@" | grep . >&2
	exit 1
}

get() {
	action=$1
	shift
	attempt apt-get "$action" -qq --yes --no-install-recommends \
		${scratch:+-o "Dir::Etc::preferences=$scratch/preferences"} \
		-o Dpkg::Use-Pty=0 -o Acquire::Retries=2 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# One broken repository matters only if we cannot do without it.
update() {
	attempt apt-get update -qq -o Acquire::Languages=none -o APT::Update::Error-Mode=any "$@" || stale=$output
}

refresh() {
	update
	[ -n "$stale${APT_CONFIG-}" ] || true 2>/dev/null >"$fetched" || true
}

# A bundle's APT_CONFIG has lists of its own.
just_refreshed() {
	[ -z "${APT_CONFIG-}" ] && [ -e "$fetched" ] && [ -n "$(find "$fetched" -mmin -10)" ] &&
		[ -z "$(find /etc/apt -newer "$fetched")" ]
}

removals() { printf '%s\n' "$output" | awk '$1 == "Remv" || $1 == "Purg" { sub(/:.*/, "", $2); print $2 }'; }

# Nothing is removed to make room, but for one time service that gives way to another.
add() {
	case $* in *=*) set -- --allow-downgrades "$@" ;; esac
	get install --no-remove "$@" && return
	case $output in *'remove is disabled'*) ;; *) return 1 ;; esac
	get install --simulate "$@" || return 1
	others=$(removals | grep -vx -e systemd-timesyncd -e chrony -e ntp -e ntpsec -e openntpd | tr '\n' ' ')
	[ -z "$others" ] || fail "this would remove ${others% }; if that is right, say so under services.packages.remove"
	get install "$@"
}

if [ "$verb" = upgradable ] || [ "$verb" = patchable ] || { [ "$verb" != remove ] && [ -n "${SPARED-}" ]; }; then
	scratch=$(mktemp -d)
	{
		[ ! -e /etc/apt/preferences ] || cat /etc/apt/preferences
		[ -z "${SPARED-}" ] || printf '\nPackage: %s\nPin: version *\nPin-Priority: -1\n' "$SPARED"
	} >"$scratch/preferences"
fi

case $verb in
refresh)
	refresh
	printf '%s' "$stale"
	exit
	;;
offered)
	just_refreshed || refresh
	policy=$(apt-cache -o APT::Cmd::Pattern-Only=true policy "$@")
	offers=$(printf '%s\n' "$policy" |
		awk '/^[^ ]/ { name = $1; sub(/:.*/, "", name) } $1 == "Candidate:" && $2 != "(none)" { print name, $2 }')
	[ -n "$offers" ] || [ -z "$stale" ] || fail "$stale"
	printf '%s\n' "$offers"
	exit
	;;
upgradable | patchable)
	# A plan asks this too, so it works on a copy of the lists.
	chmod 755 "$scratch"
	cp -a /var/lib/apt/lists "$scratch/"
	set -- -o "Dir::State::lists=$scratch/lists" -o "Dir::Cache=$scratch"
	update "$@"
	[ -z "$stale" ] || fail "$stale"
	state='' unfinished=''
	if [ "$verb" = patchable ]; then
		# shellcheck disable=SC2016 # the variables are dpkg's
		unfinished=$(dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Version}\n' |
			awk '$1 ~ /^(half-|unpacked|triggers-)/ { print "unfinished", $2, $3 }')
		printf '%s\n' "$unfinished"
		state='newer '
		set -- -o quiet=1 "$@" # for the list of what is kept back
	fi
	get upgrade --simulate --with-new-pkgs ${unfinished:+--fix-broken} "$@" || fail "$output"
	printf '%s\n' "$output" | awk -v state="$state" '$1 == "Inst" && $3 ~ /^\[/ { print state $2, substr($4, 2) }'
	[ "$verb" = patchable ] || exit 0
	printf '%s\n' "$output" | HELD=" $(apt-mark showhold | tr '\n' ' ')" awk '
		/^[^ ]/ { kept = /kept back:$/; next }
		kept { for (i = 1; i <= NF; i++) if (!index(ENVIRON["HELD"], " " $i " ")) print "kept", $i, "-" }'
	exit
	;;
esac

trusted=
if [ "$verb" = refresh-and-install ] && just_refreshed; then
	trusted=yes
elif [ "$verb" = refresh-and-install ] || [ "$verb" = upgrade ] || [ "$verb" = patch ]; then
	refresh
fi
# With old lists, apt would find nothing to do and succeed.
[ "$verb" != patch ] || [ -z "$stale" ] || fail "$stale"
if [ -n "$(ls -A /var/lib/dpkg/updates 2>/dev/null)$(dpkg --audit 2>/dev/null)" ]; then
	# What dpkg cannot finish for want of a dependency, apt does next.
	attempt dpkg --force-confdef --force-confold --configure --pending || true
	add --fix-broken || fail "$output" "$stale"
fi

case $verb in
remove)
	get purge --simulate -- "$@" || fail "$output"
	for name in $(removals); do
		case " $SPARED " in *" $name "*) fail "this would also remove $name, which has to stay" ;; esac
	done
	get purge -- "$@"
	;;
upgrade) add --only-upgrade -- "$@" ;;
patch)
	# apt takes a package that is named for one that the user wants, and would never autoremove it.
	automatic=$(apt-mark showauto)
	# shellcheck disable=SC2086 # the names are several words
	add --only-upgrade -- "$@" && { [ -z "$automatic" ] || attempt apt-mark auto $automatic; }
	;;
*) add -- "$@" || { [ -n "$trusted" ] && refresh && add -- "$@"; } ;;
esac || fail "$output" "$stale"
