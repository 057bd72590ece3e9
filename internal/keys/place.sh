# shellcheck shell=sh
# Unpacks standard input in the folder $1, and moves the files after that to their places, in order.
# They pass under hidden names, which the kubelet does not take for manifests.
work=$1
shift
remove_tree "$work"
install -d -m 700 "$work"
trap 'remove_tree "$work"' EXIT
tar -C "$work" -xmpf -
for path; do
	new=${path%/*}/.${path##*/}.new
	rm -f "$new"
	cp -P --preserve=mode "$work$path" "$new"
	[ -L "$new" ] || sync "$new"
done
for path; do mv -T "${path%/*}/.${path##*/}.new" "$path"; done
for path; do sync "${path%/*}"; done
