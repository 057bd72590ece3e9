# shellcheck shell=sh
# Usage: stage UID
#        place SOURCE TARGET SHA256 MODE OWNER    where the source "-" is standard input

if [ "$1" = stage ]; then
	# The root shell removes the folder when the connection ends. After a power cut, a later run does.
	find /var/tmp -maxdepth 1 -name 'installer-upload.*' -mmin +1440 -exec rm -rf {} + 2>/dev/null || :
	folder=$(mktemp -d /var/tmp/installer-upload.XXXXXXXXXX)
	ln -s "$folder" "$INSTALLER_SESSION/staging.${folder##*.}"
	chown "$2" "$folder"
	printf %s "$folder"
	exit
fi

source=$2 target=$3 expected=$4 mode=$5 owner=$6 draft=
trap 'rm -f -- "$draft"' EXIT
trap 'exit 143' TERM
if [ "$source" != - ]; then
	exec <"$source"
	rm -f "$source"
fi
[ -d "${target%/*}/" ] || mkdir -p "${target%/*}"
draft=$(mktemp "${target%/*}/.installer.XXXXXXXXXX")
dd bs=1048576 conv=fsync status=none of="$draft"
# Where sha256sum does not use the processor's instructions for it, openssl is several times as fast.
[ "$source" != - ] && actual=$(openssl dgst -sha256 -r <"$draft" 2>/dev/null) || actual=$(sha256sum <"$draft")
if [ "${actual%% *}" != "$expected" ]; then
	echo "the file arrived damaged: its SHA-256 is ${actual%% *}, not $expected" >&2
	exit 1
fi
chown -- "${owner:-$(id -u):$(id -g)}" "$draft"
chmod "$mode" "$draft"
mv -fT "$draft" "$target"
# The draft took its folder's SELinux label, and a file such as /etc/hosts has one of its own.
[ ! -e /sys/fs/selinux/enforce ] || ! command -v restorecon >/dev/null || restorecon "$target" >&2 || :
