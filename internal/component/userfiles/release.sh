# shellcheck shell=sh
# Puts back the original of the path $3 from the folder $2, or removes the path, and takes it out of the record $1.
record=$1 original=$2$3 path=$3
if [ -e "$original" ] || [ -L "$original" ]; then
	[ ! -d "${path%/*}/" ] || cp -pP --remove-destination -- "$original" "$path"
else
	rm -f -- "$path"
fi
{ grep -vxF -- "$path" "$record" || [ $? = 1 ]; } >"$record.new"
mv "$record.new" "$record"
rm -f -- "$original"
