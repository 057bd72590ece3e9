# shellcheck shell=sh
# $1 is refresh, offered, upgradable, install, refresh-and-install, upgrade or remove; the rest are packages.
# $SPARED holds patterns of packages to leave alone. Exit code 75 means that a lock is held.
# dnf refreshes expired lists by itself.
verb=$1
shift
spared=$(printf %s "${SPARED-}" | tr ' ' ,)

attempt() {
	# shellcheck disable=SC2086 # the options are several words
	output=$(dnf ${DNF_OPTIONS-} --quiet --assumeyes --setopt=exit_on_lock=True "$@" 2>&1 </dev/null) && return
	held=$(printf '%s\n' "$output" | grep -m 1 -e 'already locked by' -e 'transaction lock.*temporarily unavailable') ||
		return 1
	case $held in
	*'locked by'*) holder=$(cat "/proc/${held##* }/comm" 2>/dev/null) || true ;;
	*) holder=$(lslocks --noheadings --raw --output PID,COMMAND,PATH | awk '/rpm\.lock$/ { print "process", $1, $2 }') ;;
	esac
	printf '%s\n' "$held${holder:+ ($holder)}" >&2
	exit 75
}

offers() {
	attempt repoquery --latest-limit=1 --queryformat='offer %{name} %{version}-%{release}\n' "$@" &&
		printf '%s\n' "$output" | sed -n 's/^offer //p'
}

add() { attempt "$@" --setopt=install_weak_deps=False ${spared:+"--exclude=$spared"}; }

case $verb in
refresh) attempt makecache --refresh || printf '%s' "$output" ;;
offered) offers "$@" ;;
upgradable) offers --refresh --upgrades ${spared:+"--exclude=$spared"} ;;
upgrade) add upgrade "$@" ;;
remove) attempt remove --setopt=clean_requirements_on_remove=False \
	${spared:+"--setopt=protected_packages=dnf,$spared"} "$@" ;;
*) add install "$@" || case $output in *'Unable to find a match'*) add install --refresh "$@" ;; *) false ;; esac ;;
esac && exit
printf '%s\n' "$output" >&2
exit 1
