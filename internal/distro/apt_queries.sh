# shellcheck shell=sh
# Questions to the package manager. None of them changes the host's packages or lists.

# Prints those of the packages that no installed package is or provides.
missing() {
	# shellcheck disable=SC2016 # the variables are dpkg's
	known=$(dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides}\n')
	printf '%s\n' "$known" | WANTED="$*" awk -F '[ ,]+' '
		$1 == "installed" { for (i = 2; i <= NF; i++) have[$i] }
		END {
			count = split(ENVIRON["WANTED"], wanted, " ")
			for (i = 1; i <= count; i++) if (!(wanted[i] in have)) print wanted[i]
		}'
}

# Prints "installed NAME VERSION ARCHITECTURE" for each such package, among other lines.
installed() {
	# shellcheck disable=SC2016 # the variables are dpkg's
	dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Version} ${Architecture}\n'
}

# Prints the name and version of those of the packages after $1 that the repositories offer.
# $1 is "cached" for the lists that the host has, or "fresh" for new ones, which go to a folder of their own.
offers() {
	lists=$1 scratch=$(mktemp -d)
	shift
	trap 'rm -rf "$scratch"' EXIT
	printf '#clear APT::Update;\nDir::Cache "%s";\nAPT::Cmd::Pattern-Only "true";\nAcquire::Languages "none";\n' \
		"$scratch" >"$scratch/apt.conf"
	if [ "$lists" = fresh ]; then
		chmod 755 "$scratch"
		mkdir -p "$scratch/lists/partial"
		printf 'Dir::State::lists "%s/lists";\n' "$scratch" >>"$scratch/apt.conf"
		# One broken repository does not hide what the others have.
		apt-get -c "$scratch/apt.conf" update -qq >/dev/null 2>&1 || true
	fi
	apt-cache -c "$scratch/apt.conf" policy "$@" |
		awk '/^[^ ]/ { name = $1; sub(/:.*/, "", name) } $1 == "Candidate:" && $2 != "(none)" { print name, $2 }'
}

# Makes the folder $1 a repository with the index on the input, and prints the packages that installing the other
# arguments would take from it. The manager's BundleVariable points at the folder.
bundled() {
	folder=$1
	shift
	mkdir -p "$folder/lists/partial" "$folder/cache/archives/partial" "$folder/none"
	cat >"$folder/Packages"
	echo "deb [trusted=yes] file:$folder ./" >"$folder/sources.list"
	cat >"$APT_CONFIG" <<-END
		Dir::Etc::sourcelist "$folder/sources.list";
		Dir::Etc::sourceparts "$folder/none";
		Dir::State::lists "$folder/lists";
		Dir::Cache "$folder/cache";
		APT::Sandbox::User "root";
	END
	[ $# -gt 0 ] || exit 0
	# Hooks would write outside the folder.
	printf '#clear APT::Update;\n' >"$folder/hookless.conf"
	apt-get -c "$folder/hookless.conf" update -qq >&2
	output=$(apt-get install --simulate -q --fix-broken --no-install-recommends --allow-downgrades \
		-o Dir::Log="$folder" -- "$@" 2>&1) ||
		{ printf '%s\n' "$output" | grep -e '^E: ' -e 'Depends: ' -e 'Breaks: ' -e 'Conflicts: ' >&2; exit 1; }
	printf '%s\n' "$output" | awk '$1 == "Inst" { print $2 }'
}
