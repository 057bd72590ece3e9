# shellcheck shell=sh
# Keeps the files that a download replaces, each at its own path in a folder beside the stamp $2 of the download $1.
# A path is ours once the stamp lists it. Until then, a list of claims says that its original is safe.
path=$1 stamp=$2
originals=$stamp.originals claims=$stamp.claims

list_ours() {
	[ ! -e "$stamp" ] || { printf '%s\n' "$path" && tail -n +5 "$stamp"; }
	[ ! -e "$claims" ] || cat "$claims"
}

# Claims the paths on standard input that are not ours yet.
keep_originals() {
	list_ours >"$stamp.ours"
	{ grep -vxF -f "$stamp.ours" || [ $? = 1 ]; } >"$stamp.unclaimed"
	while IFS= read -r theirs; do
		[ -L "$theirs" ] || [ ! -d "$theirs" ] || { echo "$theirs is a folder" >&2; exit 1; }
		rm -f -- "$originals$theirs"
		if [ -e "$theirs" ] || [ -L "$theirs" ]; then
			install -d -m 700 "$originals"
			mkdir -p "$originals${theirs%/*}"
			cp -a -- "$theirs" "$originals$theirs"
			sync -f "$originals"
		fi
	done <"$stamp.unclaimed"
	cat "$stamp.unclaimed" >>"$claims"
	sync "$claims"
	rm -f "$stamp.ours" "$stamp.unclaimed"
}

# Gives up the paths on standard input. Their originals stay too, so this can be repeated.
put_back() {
	while IFS= read -r ours; do
		if [ -e "$originals$ours" ] || [ -L "$originals$ours" ]; then
			copy=${ours%/*}/.${ours##*/}.part
			mkdir -p "${ours%/*}/"
			rm -f -- "$copy"
			cp -a -- "$originals$ours" "$copy"
			sync -f "${ours%/*}/"
			mv -f -T -- "$copy" "$ours"
		else
			rm -f -- "$ours"
		fi
	done
}

# Drops the claims, and the originals of the paths on standard input, once the stamp lists all that is ours.
forget_originals() {
	rm -f -- "$claims"
	while IFS= read -r gone; do rm -f -- "$originals$gone"; done
}
