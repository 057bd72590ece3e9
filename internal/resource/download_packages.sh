# shellcheck shell=sh
# Makes the folder $2 a repository with the index on the input, and prints the packages that installing the other
# arguments would take from it. $1 is the host's family. APT_CONFIG and DNF_OPTIONS point at the folder.
family=$1 folder=$2
shift 2
if [ "$family" = rhel ]; then
	mkdir -p "$folder/repodata"
	cat >"$folder/repodata/primary.xml"
	sum=$(sha256sum <"$folder/repodata/primary.xml")
	printf '<repomd xmlns="http://linux.duke.edu/metadata/repo"><data type="primary"><checksum type="sha256">%s</checksum>%s</data></repomd>\n' \
		"${sum%% *}" '<location href="repodata/primary.xml"/>' >"$folder/repodata/repomd.xml"
	# The reference host has checked the signatures. Without module_hotfixes, dnf refuses a module's packages.
	printf '%s\n' '[installer-bundle]' 'name=The bundle' "baseurl=file://$folder" gpgcheck=0 repo_gpgcheck=0 \
		module_hotfixes=1 metadata_expire=0 >"$folder/bundle.repo"
	[ $# -gt 0 ] || exit 0
	# shellcheck disable=SC2086 # the options are several words
	output=$(dnf $DNF_OPTIONS --setopt=logdir="$folder" --setopt=install_weak_deps=False --assumeno install "$@" 2>&1) ||
		printf '%s\n' "$output" | grep -q '^Operation aborted' || { printf '%s\n' "$output" >&2; exit 1; }
	printf '%s\n' "$output" | awk '/^ [^ ]/ { print $1 }'
	exit
fi

mkdir -p "$folder/lists/partial" "$folder/cache/archives/partial" "$folder/none"
cat >"$folder/Packages"
echo "deb [trusted=yes] file:$folder ./" >"$folder/sources.list"
cat >"$APT_CONFIG" <<END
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
output=$(apt-get install --simulate -q --fix-broken --no-install-recommends --allow-downgrades -o Dir::Log="$folder" -- "$@" 2>&1) ||
	{ printf '%s\n' "$output" | grep -e '^E: ' -e 'Depends: ' -e 'Breaks: ' -e 'Conflicts: ' >&2; exit 1; }
printf '%s\n' "$output" | awk '$1 == "Inst" { print $2 }'
