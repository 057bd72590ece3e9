# shellcheck shell=sh
# Looks after the file that was at the path $2 before a plugin's. Its copy is $3.
action=$1 path=$2 original=$3
exists() { [ -e "$1" ] || [ -L "$1" ]; }
case $action in
keep)
	rm -f -- "$original"
	if exists "$path"; then
		mkdir -p "${original%/*}"
		chmod 700 "${original%/*}"
		cp -aT -- "$path" "$original"
	fi
	;;
state) if exists "$original"; then echo replaced; elif exists "$path"; then echo ours; fi ;;
remove)
	# The copy stays, or a run that repeats this would take the original for ours.
	if exists "$original"; then cp -aT --remove-destination -- "$original" "$path"; else rm -f -- "$path"; fi
	;;
esac
