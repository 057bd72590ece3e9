# shellcheck shell=sh
# $1 is "offered", "install" or "refresh-and-install"; the rest are packages. Exit code 75 means that a lock is held.
verb=$1
shift
# needrestart would restart every service that uses an updated library, containerd and haproxy among them.
export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1 NEEDRESTART_SUSPEND=1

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

apt_install() {
	attempt apt-get install -qq --yes --no-install-recommends --no-remove -o Dpkg::Use-Pty=0 -o Acquire::Retries=2 \
		-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@" || fail "$output" "$stale"
}

# One broken repository matters only if we cannot do without it.
stale=
if [ "$verb" != install ]; then
	attempt apt-get update -qq -o Acquire::Languages=none -o APT::Update::Error-Mode=any || stale=$output
fi

if [ "$verb" = offered ]; then
	policy=$(apt-cache -o APT::Cmd::Pattern-Only=true policy "$@")
	offers=$(printf '%s\n' "$policy" | awk '/^[^ ]/ { name = $1; sub(/:.*/, "", name) } $1 == "Candidate:" && $2 != "(none)" { print name, $2 }')
	[ -n "$offers" ] || [ -z "$stale" ] || fail "$stale"
	printf '%s\n' "$offers"
	exit
fi

if [ -n "$(ls -A /var/lib/dpkg/updates 2>/dev/null)$(dpkg --audit 2>/dev/null)" ]; then
	# What dpkg cannot finish for want of a dependency, apt does next.
	attempt dpkg --force-confdef --force-confold --configure --pending || true
	apt_install --fix-broken
fi
apt_install -- "$@"
