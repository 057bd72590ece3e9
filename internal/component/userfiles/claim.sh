# shellcheck shell=sh
# Adds the path $3 to the record $1: before it is written, and after its original is safe in the folder $2.
record=$1 original=$2$3 path=$3
install -d -m 700 "$2"
rm -f -- "$original"
if [ -e "$path" ] || [ -L "$path" ]; then
	mkdir -p "${original%/*}"
	cp -pP -- "$path" "$original"
	sync "${original%/*}"
fi
printf '%s\n' "$path" >>"$record"
