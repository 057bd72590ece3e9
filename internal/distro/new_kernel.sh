# shellcheck shell=sh
# Ends the script with a reason to reboot if a kernel has been installed since the boot. It does not compare versions,
# since a boot loader that keeps an older kernel would then have the host rebooted for ever.
booted=$(awk '$1 == "btime" { print $2 }' /proc/stat)
now=$(date +%s)
new=
for kernel in /boot/vmlinuz-*; do
	[ -f "$kernel" ] || continue
	# A package sets a file's modification time, but not this one. No reboot gets past a time in the future.
	written=$(stat -c %Z "$kernel")
	[ "$written" -le "$booted" ] || [ "$written" -gt "$now" ] || new="${new:+$new, }${kernel#*vmlinuz-}"
done
if [ -n "$new" ]; then
	echo "kernel $new was installed after the last boot"
	exit
fi
