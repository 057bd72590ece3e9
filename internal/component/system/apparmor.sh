# shellcheck shell=sh
# Usage: show RECORDS PROFILE...
#        set|restore RECORDS FILE MODE
verb=$1 records=$2 folder=/etc/apparmor.d
shift 2
flagged='flags *= *\([^)]*complain'

# "unfinished" differs from every mode, so a run that was killed before the kernel had the change is made good.
mode() {
	if [ -e "$records/.${1##*/}" ]; then
		echo unfinished
	elif [ -L "$folder/disable/${1##*/}" ]; then
		echo disable
	elif [ -L "$folder/force-complain/${1##*/}" ] || grep -Eqs "^[^#]*$flagged" "$1"; then
		echo complain
	else
		echo enforce
	fi
}

# A profile's file has its name, or its program's path with dots for slashes, or else declares it.
locate() {
	named=$folder/$(printf %s "${1#/}" | tr / .)
	if [ -f "$named" ]; then
		printf '%s\n' "$named"
	else
		# shellcheck disable=SC2016 # the variables are awk's
		find "$folder" -maxdepth 1 -type f ! -name '*.dpkg-*' ! -name '*~' -exec env "PROFILE=$1" awk '
			/\{[ \t]*$/ && ($1 == ENVIRON["PROFILE"] ||
				$1 == "profile" && ($2 == ENVIRON["PROFILE"] || $3 == ENVIRON["PROFILE"])) { print FILENAME; exit }' {} +
	fi
}

if [ "$verb" = show ]; then
	for profile; do
		file=$(locate "$profile")
		printf 'profile %s %s\n' "$profile" "${file:+$file $(mode "$file")}"
	done
	for record in "$records"/*; do
		[ ! -e "$record" ] ||
			printf 'record %s %s %s\n' "$folder/${record##*/}" "$(mode "$folder/${record##*/}")" "$(cat "$record")"
	done
	exit
fi

file=$1 wanted=$2 name=${1##*/}
mkdir -p "$records" "$folder/disable" "$folder/force-complain"
[ -s "$records/$name" ] || mode "$file" >"$records/$name"
: >"$records/.$name"
rm -f "$folder/disable/$name" "$folder/force-complain/$name"
if [ -e "$file" ]; then
	case $wanted in
	disable)
		apparmor_parser --replace --skip-cache "$file" # only what is loaded can be removed
		apparmor_parser --remove "$file"
		ln -s "$file" "$folder/disable/$name"
		;;
	complain)
		ln -s "$file" "$folder/force-complain/$name"
		apparmor_parser --replace --skip-cache --Complain "$file"
		;;
	*)
		! grep -Eq "^[^#]*$flagged" "$file" ||
			sed -E -i "/$flagged/ { s/ *flags *= *\( *complain *\)//; s/complain[, ] *//; s/[, ] *complain//; }" "$file"
		apparmor_parser --replace --skip-cache "$file"
		;;
	esac
fi
rm -f "$records/.$name"
[ "$verb" = set ] || rm -f "$records/$name"
