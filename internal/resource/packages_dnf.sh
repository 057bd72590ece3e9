# shellcheck shell=sh
# $1 is "offered", "install" or "refresh-and-install"; the rest are packages. Exit code 75 means that a lock is held.
# dnf refreshes expired lists by itself.
verb=$1
shift
if [ "$verb" = offered ]; then
	set -- repoquery --latest-limit=1 --queryformat='offer %{name} %{version}\n' "$@"
else
	set -- install --setopt=install_weak_deps=False "$@"
fi
if output=$(dnf --quiet --assumeyes --setopt=exit_on_lock=True "$@" 2>&1 </dev/null); then
	printf '%s\n' "$output" | sed -n 's/^offer //p'
	exit
fi
if printf '%s\n' "$output" | grep -m 1 -e 'already locked by' -e 'transaction lock.*temporarily unavailable' >&2; then
	exit 75
fi
printf '%s\n' "$output" >&2
exit 1
