# shellcheck shell=sh
# Functions that end a command with all that it has started.

# Prints the living processes among $2, those with the entry $1 in their environment, and the children and sessions of
# both. The entry finds a process that has left its parent and its session, as a daemon does.
tree() {
	{
		grep -lszxF -e "$1" /proc/[0-9]*/environ || :
		grep -as '' /proc/[0-9]*/stat || :
	} | awk -v known="$2" '
		BEGIN { for (i = split(known, list); i > 0; i--) ours[list[i]] = 1 }
		{ split($0, path, "/"); pid = path[3] }
		path[4] == "environ" { ours[pid] = 1; next }
		{ sub(/.*\) /, ""); state[pid] = $1; parent[pid] = $2; session[pid] = $4 }
		END {
			do {
				grew = 0
				for (pid in state)
					if (!(pid in ours) && (parent[pid] in ours || session[pid] in ours)) grew = ours[pid] = 1
			} while (grew)
			for (pid in state) if (pid in ours && state[pid] != "Z") printf "%s ", pid
		}'
}

# Ends the tree of the entry $1 and the session leader $2. It has ten seconds before it is killed.
# shellcheck disable=SC2086 # $left is a list of numbers
end_tree() {
	left=$(tree "$1" "$2") began=$(date +%s)
	kill -s TERM $left "$2" 2>/dev/null || :
	while left=$(tree "$1" "$2 $left") && [ -n "$left" ]; do
		waited=$(($(date +%s) - began))
		[ "$waited" -lt 10 ] || kill -s KILL $left 2>/dev/null || :
		[ "$waited" -lt 15 ] || break # the kernel holds them
		sleep 0.1
	done
}
