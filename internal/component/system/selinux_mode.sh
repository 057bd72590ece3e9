# shellcheck shell=sh
# Sets the state $1 and the policy $2, where they are not empty. It prints a line if that needs a reboot.
state=$1 policy=$2 config=/etc/selinux/config
put() {
	if grep -q "^$1=" "$config"; then
		sed -i --follow-symlinks "s/^$1=.*/$1=$2/" "$config"
	else
		printf '\n%s=%s\n' "$1" "$2" >>"$config"
	fi
}
# Files that were made under no policy or another one have wrong labels, and with those the host would not come up.
relabel() {
	: >"${config%/etc/*}/.autorelabel"
	echo reboot
}

if [ -n "$policy" ] && ! grep -Eq "^SELINUXTYPE=\"?$policy" "$config"; then
	[ -d "/etc/selinux/$policy/policy" ] ||
		{ echo "the SELinux policy $policy is not installed, and the host would not boot with it" >&2; exit 1; }
	relabel
	put SELINUXTYPE "$policy"
fi
[ -n "$state" ] || exit 0
if [ ! -e /sys/fs/selinux/enforce ]; then
	[ "$state" = disabled ] || relabel
elif [ "$state" = enforcing ]; then
	setenforce 1
else
	setenforce 0
	[ "$state" != disabled ] || echo reboot
fi
put SELINUX "$state"
