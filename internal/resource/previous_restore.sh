# shellcheck shell=sh
# Puts back the files that are saved in the folder $1.
# They pass under a hidden name, which the kubelet does not take for a manifest.
cd "$1" || exit
[ ! -d absent ] || find absent -type f | while IFS= read -r path; do rm -f "${path#absent}"; done
[ ! -d files ] || find files -type f | while IFS= read -r path; do
	target=${path#files}
	cp -p "$path" "${target%/*}/.restored" && sync "${target%/*}/.restored" &&
		mv "${target%/*}/.restored" "$target" || exit
	! command -v restorecon >/dev/null || restorecon "$target" || true
done
