# shellcheck shell=sh
# Prints a reason to reboot if needs-restarting has one. It exits with 1 for that, and for its own errors too.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
output=$(dnf --cacheonly '--disablerepo=*' --setopt=logdir="$scratch" needs-restarting -r 2>&1 </dev/null) && exit
case $output in
*'Reboot is required'*)
	names=$(printf '%s\n' "$output" | awk '$1 == "*" { printf "%s ", $2 }')
	echo "needs-restarting asks for it${names:+, for ${names% }}"
	;;
*'No such command'*) ;; # without dnf-plugins-core, only a new kernel counts
*)
	printf '%s\n' "$output" >&2
	exit 1
	;;
esac
