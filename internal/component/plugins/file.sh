# shellcheck shell=sh
# Looks after the file that was at the path $2 before a plugin's. Its copy is $3.
action=$1 path=$2 original=$3
exists() { [ -e "$1" ] || [ -L "$1" ]; }
case $action in
keep)
	# Once the copy has been put back, the path is the user's again and may be newer. The old copy gets another name.
	if [ -e "$original.returned" ]; then
		! exists "$original" || mv -T --backup=numbered -- "$original" "$original.earlier"
		rm -f -- "$original.returned"
	fi
	# With a copy in place the path holds a plugin's file, though its record may be gone, as after a reset.
	if ! exists "$original" && exists "$path"; then
		mkdir -p "${original%/*}"
		chmod 700 "${original%/*}"
		cp -aT --remove-destination -- "$path" "$original.part" # half a copy must not pass for the original
		mv -T -- "$original.part" "$original"
	fi
	;;
state) if exists "$original"; then echo replaced; elif exists "$path"; then echo ours; fi ;;
remove)
	# The copy stays, or a run that repeats this would take the original for ours.
	if exists "$original"; then
		cp -aT --remove-destination -- "$original" "$path"
		: >"$original.returned"
	else
		rm -f -- "$path"
	fi
	;;
esac
