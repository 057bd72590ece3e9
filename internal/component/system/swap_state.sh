# shellcheck shell=sh
# Prints the swap that is in use, and the units other than fstab's that would bring swap back at boot.
[ ! -e /proc/swaps ] || tail -n +2 /proc/swaps | while read -r device _; do printf 'swapoff %s\n' "$device"; done
units=/etc/systemd/system
for link in /run/systemd/generator*/swap.target.*/*.swap /usr/lib/systemd/system/*.target.*/*.swap \
	"$units"/*.target.*/*.swap "$units"/*.wants/zramswap.service "$units"/*.wants/zram-config.service \
	"$units"/*.wants/dphys-swapfile.service; do
	unit=${link##*/}
	[ -e "$link" ] || continue
	[ "$(readlink "$units/$unit")" != /dev/null ] || continue
	case $link in
	"$units"/*) printf 'disable %s\n' "$unit" ;;
	*) grep -qs '^SourcePath=.*/fstab$' "$link" || printf 'mask %s\n' "$unit" ;;
	esac
done
