# shellcheck shell=sh
# Prints a reason to reboot if a package has asked for it.
[ -e /run/reboot-required ] || exit 0
names=$(sort -u /run/reboot-required.pkgs 2>/dev/null | tr '\n' ' ')
echo "/run/reboot-required exists${names:+, for ${names% }}"
