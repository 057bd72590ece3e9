# shellcheck shell=sh
# Gives the host's own file $1 the content on the input, and keeps its mode, owner and label.
path=$(readlink -f -- "$1")
cp -a -- "$path" "$path.installer-new"
cat >"$path.installer-new"
sync "$path.installer-new"
mv -fT -- "$path.installer-new" "$path"
