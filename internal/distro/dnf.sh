# shellcheck shell=sh
# The verbs of apt.sh, for dnf, which refreshes expired lists by itself.
verb=$1 quiet=--quiet
shift
spared=$(printf %s "${SPARED-}" | tr ' ' ,)

attempt() {
	# shellcheck disable=SC2086 # the options are several words
	output=$(dnf ${DNF_OPTIONS-} $quiet --assumeyes --setopt=exit_on_lock=True "$@" 2>&1 </dev/null) && return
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

# A repository that cannot be read is an error, and a package that cannot be upgraded holds up no other.
upgrade_what_can_be() {
	add upgrade --nobest --setopt=skip_if_unavailable=False '--setopt=*.skip_if_unavailable=False' "$@"
}

# An interrupted transaction leaves a package's old version installed beside the new one.
duplicates() {
	attempt repoquery --duplicates --queryformat='unfinished %{name} %{version}-%{release}\n' \
		${spared:+"--exclude=$spared"} && unfinished=$(printf '%s\n' "$output" | sed -n '/^unfinished /p')
}

# Only a transaction's table tells what can really be upgraded. A row with a long name takes several lines.
patchable() {
	duplicates || return
	quiet=
	upgrade_what_can_be --refresh --assumeno || case $output in *'Operation aborted'*) ;; *) return 1 ;; esac
	printf '%s\n' "$unfinished"
	printf '%s\n' "$output" | awk '
		/^(Upgrading|Installing).*:$/ { state = "newer"; next }
		/^Skipping packages/ { state = "kept"; next }
		/^(Removing|Downgrading|Reinstalling|Enabling|Transaction Summary)/ { state = "" }
		/^ [^ ]/ { count = 0 }
		state && /^ / { for (i = 1; i <= NF; i++) { word[++count] = $i; if (count == 3) print state, word[1], $i } }'
}

patch() {
	[ $# = 0 ] || upgrade_what_can_be --refresh "$@" || return
	duplicates || return
	[ -z "$unfinished" ] || add remove --duplicates --setopt=clean_requirements_on_remove=False
}

case $verb in
refresh) attempt makecache --refresh || printf '%s' "$output" ;;
offered) offers "$@" ;;
upgradable) offers --refresh --upgrades ${spared:+"--exclude=$spared"} ;;
patchable) patchable ;;
upgrade) add upgrade "$@" ;;
patch) patch "$@" ;;
remove) attempt remove --setopt=clean_requirements_on_remove=False \
	${spared:+"--setopt=protected_packages=dnf,$spared"} "$@" ;;
*) add install "$@" || case $output in *'Unable to find a match'*) add install --refresh "$@" ;; *) false ;; esac ;;
esac && exit
printf '%s\n' "$output" >&2
exit 1
