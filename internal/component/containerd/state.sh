# shellcheck shell=sh
# Describes containerd: its program $1, unit $2 and configuration $3, a staged archive $4, and the saved files $5.
# The configuration comes last, as it is.
ours=/usr/local/bin/containerd
! command -v "$1" >/dev/null || echo "version $("$1" --version)"
! systemctl is-active --quiet "$2" || echo active
[ ! -e "$ours" ] || echo local
[ ! -e "$4" ] || echo staged
[ ! -e "$5/files$ours" ] && [ ! -e "$5/absent$ours" ] || echo saved
for folder in /usr/local/bin /usr/local/sbin /usr/local/lib; do
	while [ ! -e "$folder" ]; do folder=${folder%/*}; done
	[ -w "$folder" ] || echo read-only
done
[ ! -d /usr/local ] || df -Pk /usr/local | awk 'NR == 2 { print "free-kb", $4 }'
for file in /etc/systemd/system/containerd.service /etc/systemd/system/containerd.service.d/*.conf \
	/run/systemd/system/containerd.service.d/*.conf /usr/lib/systemd/system/containerd.service.d/*.conf; do
	[ -f "$file" ] || continue
	program=$(sed -n 's/^ *ExecStart *= *\([^ ]\{1,\}\).*/\1/p' "$file" | tail -n 1)
	case $program in "" | */usr/local/bin/containerd) ;; *) echo "starts $file" ;; esac
done
echo config
[ ! -e "$3" ] || cat -- "$3"
