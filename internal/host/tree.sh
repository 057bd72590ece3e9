# shellcheck shell=sh
# The only code that removes trees on a host. It goes by the mount table, since a bind mount from the same disk
# looks like any folder to `find -xdev` and `rm --one-file-system`. The functions run in subshells, and so leave
# the variables of the script that follows alone.

# Prints the mount points at or below the working folder, as "." or "./path" in the escapes of printf's %b.
mounts_here() (
	# With a 0 before each octal escape, printf cannot take a digit of the name for a part of it.
	table=$(sed 's/^[^ ]* [^ ]* [^ ]* [^ ]* \([^ ]*\) .*/\1/; s/\\/\\0/g' /proc/self/mountinfo) || exit
	[ -n "$table" ] || { echo "the mount table is empty" >&2; exit 1; }
	here=$(printf '%s' "$PWD" | sed -z 's/\\/\\0134/g; s/ /\\0040/g; s/\t/\\0011/g; s/\n/\\0012/g') || exit
	while IFS= read -r point; do
		case $point in "$here" | "$here"/*) printf '.%s\n' "${point#"$here"}" ;; esac
	done <<-END
		$table
	END
)

# Makes a folder the working one, under its real path.
enter_tree() {
	cd -P -- "$1" || return
	[ "$PWD" != / ] || { echo "$1 is the root folder" >&2; return 1; }
}

# Deletes what is in the folder $1, which may be a link or a mount. Links in it are not followed, and mounts in it stay.
# So does whatever passes the tests for find that follow, in which paths begin with "./".
empty_tree() (
	[ -d "$1" ] || exit 0
	enter_tree "$1" || exit
	shift
	[ $# -gt 0 ] || set -- -false
	mounts=$(mounts_here) || exit
	patterns=$(printf '%s\n' "$mounts" | sed 's/\\0134/&&/g; s/[][*?]/\\0134&/g') || exit
	while IFS= read -r pattern; do
		pattern=$(printf '%b/' "$pattern") # the slash keeps a newline at the end of a name
		set -- "$@" -o -path "${pattern%/}"
	done <<-END
		$patterns
	END
	# -delete would switch -prune off.
	find . -xdev -mindepth 1 \( "$@" \) -prune -o ! -type d -exec rm -f -- {} + || exit
	find . -xdev -mindepth 1 \( "$@" \) -prune -o -type d -print0 | sort -rz |
		xargs -0 -r rmdir --ignore-fail-on-non-empty --
)

# Deletes files and folders. Of a link, only the link goes; a folder that is a mount is emptied.
remove_tree() (
	for path; do
		if [ -L "$path" ] || [ ! -d "$path" ]; then
			rm -f -- "$path" || exit
			continue
		fi
		empty_tree "$path" || exit
		mounts=$(enter_tree "$path" && mounts_here) || exit
		[ -n "$mounts" ] || rmdir -- "$path" || exit
	done
)

# Unmounts all that is below the folder $1, which may be a link or a mount. It fails if anything stays mounted.
unmount_below() (
	[ -d "$1" ] || exit 0
	enter_tree "$1" || exit
	before=
	while :; do
		mounts=$(mounts_here) || exit
		mounts=$(printf '%s\n' "$mounts" | sed '/^\.$/d' | sort -r)
		[ -n "$mounts" ] || exit 0
		[ "$mounts" != "$before" ] || { printf 'these are still mounted in %s:\n%b\n' "$PWD" "$mounts" >&2; exit 1; }
		before=$mounts
		# One mount may hide another, or take it along, so only a round that changes nothing is a failure.
		while IFS= read -r point; do
			point=$(printf '%b/' "${point#.}")
			umount -- "$PWD${point%/}" || true
		done <<-END
			$mounts
		END
	done
)
