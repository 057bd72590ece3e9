# shellcheck shell=sh
# Puts a verified file at $path, unpacks it and stamps it. Its origin is "present" if it is there already, "sent" or "local"
# if it is at $new, "staged" followed by a file and its stamp, or "network" for the URL in $CURL_CONFIG.
# A stamp's lines are the source, the digest, the size and time, the unpack folder, and then each unpacked file.
# With $keeps "true", what it replaces is kept, by the functions of download_originals.sh.
path=$1 stamp=$2 source=$3 algorithm=$4 digest=$5 owner=$6 mode=$7 unpack=$8 keeps=$9 origin=${10}
shift 10
new=${path%/*}/.${path##*/}.part
tree=$unpack/.${stamp##*/}.part
trap 'rm -f "$new" "$stamp.files" "$stamp.gone" "$stamp.new"; [ -z "$unpack" ] || remove_tree "$tree"' EXIT

verify() {
	found=$("${algorithm}sum" <"$new" | cut -d ' ' -f 1)
	[ "$found" != "$digest" ] || return 0
	echo "wrong checksum: its $algorithm is $found, and should be $digest" >&2
	exit 1
}
vouch() { printf '%s\n' "$algorithm:$digest" "$(stat -L -c '%s %.9Y' "$1")"; }
label() { ! command -v restorecon >/dev/null || restorecon "$1" || true; }
own() { chown -- "$owner" "$1" && chmod "$mode" "$1"; }

mkdir -p "${path%/*}/" "${stamp%/*}"
file=$new
case $origin in
present) file=$path ;;
sent) ;; # the upload has verified it
local) verify ;; # it may have been edited since it was hashed
staged)
	rm -f "$new"
	{ [ "$(stat -c '%a %U' "$1")" = "$mode $owner" ] && ln "$1" "$new" 2>/dev/null; } || cp "$1" "$new"
	[ "$(sed -n 2,3p "$2")" = "$(vouch "$1")" ] || verify
	;;
network)
	rm -f "$new"
	(umask 077 && : >"$new")
	printf '%s\n' "$CURL_CONFIG" | curl --config - --output "$new"
	verify
	;;
esac

: >"$stamp.files"
if [ -n "$unpack" ]; then
	remove_tree "$tree"
	mkdir -p "$tree"
	if [ "$(head -c 4 "$file" | tr -d '\000')" = "$(printf 'PK\003\004')" ]; then
		unzip -q -o -DD "$file" -d "$tree"
	else
		tar --extract --no-same-owner --touch --file "$file" --directory "$tree"
	fi
	chown -R -h -- "$owner" "$tree"
	find "$tree" -type f -exec sync {} +
fi
{
	printf '%s\n' "$path"
	[ -z "$unpack" ] || find "$tree" ! -type d | while IFS= read -r entry; do
		printf '%s\n' "${unpack%/}${entry#"$tree"}"
	done
} >"$stamp.new"
[ "$keeps" != true ] || keep_originals <"$stamp.new"
own "$file"
if [ "$file" = "$new" ]; then
	sync "$new"
	mv -f -T "$new" "$path"
	label "$path"
fi
if [ -n "$unpack" ]; then
	# One rename for each file: a running program is never written to, and folders that exist keep their modes.
	find "$tree" -mindepth 1 | while IFS= read -r entry; do
		target=${unpack%/}${entry#"$tree"}
		if [ -d "$entry" ] && [ ! -L "$entry" ]; then
			mkdir -p "$target"
		else
			mv -f -T "$entry" "$target"
			label "$target" >&2
			printf '%s\n' "$target"
		fi
	done >"$stamp.files"
fi
list_ours | { grep -vxF -e "$path" -f "$stamp.files" || [ $? = 1 ]; } >"$stamp.gone"
put_back <"$stamp.gone"

{
	printf '%s\n' "$source" "$(vouch "$path")" "$unpack"
	cat "$stamp.files"
} >"$stamp.new"
sync "$stamp.new"
mv -f "$stamp.new" "$stamp"
forget_originals <"$stamp.gone"
