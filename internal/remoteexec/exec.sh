# shellcheck shell=sh
# Runs $INSTALLER_COMMAND, and keeps the first $1 bytes of each of its outputs, so that no disk or memory fills up.
# Prints a line "STATUS STDOUT-SIZE STDOUT-DROPPED STDERR-DROPPED", then what it kept of the two.
limit=$1 base=$INSTALLER_SESSION/exec.$$
shell=$(command -v bash) || shell='sh'
[ ! -r /etc/kubernetes/admin.conf ] || export KUBECONFIG=/etc/kubernetes/admin.conf

# The rest is read too, since a closed pipe would end the command half way.
keep() {
	dd bs=65536 count="$limit" iflag=count_bytes,fullblock status=none >"$base.$1"
	wc -c >"$base.$1-dropped"
}

execute() {
	status=0
	# shellcheck disable=SC2016 # the inner shell expands it
	"$shell" -c 'eval "$INSTALLER_COMMAND"' "${shell##*/}" || status=$?
	echo "$status" >"$base.status"
}

{ execute 2>&1 >&3 3>&- | keep err; } 3>&1 | keep out
echo "$(cat "$base.status") $(wc -c <"$base.out") $(cat "$base.out-dropped") $(cat "$base.err-dropped")"
cat "$base.out" "$base.err"
