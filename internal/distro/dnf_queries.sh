# shellcheck shell=sh
# The functions of apt_queries.sh, for dnf.

missing() {
	rpm --version >/dev/null
	for name; do
		rpm --query --quiet --whatprovides -- "$name" || rpm --query --quiet -- "$name" || printf '%s\n' "$name"
	done
}

installed() {
	rpm --query --all --nodigest --nosignature \
		--queryformat='installed %{NAME} %{EPOCHNUM}:%{VERSION}-%{RELEASE} %{ARCH}\n'
}

offers() {
	option=--cacheonly scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	[ "$1" = cached ] || option=--setopt=cachedir=$scratch
	shift
	dnf --quiet --assumeyes "$option" --setopt=logdir="$scratch" repoquery --latest-limit=1 \
		--queryformat='%{name} %{version}-%{release}\n' "$@"
}

bundled() {
	folder=$1
	shift
	mkdir -p "$folder/repodata"
	cat >"$folder/repodata/primary.xml"
	sum=$(sha256sum <"$folder/repodata/primary.xml")
	printf '<repomd xmlns="http://linux.duke.edu/metadata/repo"><data type="primary">%s%s</data></repomd>\n' \
		"<checksum type=\"sha256\">${sum%% *}</checksum>" '<location href="repodata/primary.xml"/>' \
		>"$folder/repodata/repomd.xml"
	# The reference host has checked the signatures. Without module_hotfixes, dnf refuses a module's packages.
	printf '%s\n' '[installer-bundle]' 'name=The bundle' "baseurl=file://$folder" gpgcheck=0 repo_gpgcheck=0 \
		module_hotfixes=1 metadata_expire=0 >"$folder/bundle.repo"
	[ $# -gt 0 ] || exit 0
	# shellcheck disable=SC2086 # the options are several words
	output=$(dnf $DNF_OPTIONS --setopt=logdir="$folder" --setopt=install_weak_deps=False --assumeno install "$@" 2>&1) ||
		printf '%s\n' "$output" | grep -q '^Operation aborted' || { printf '%s\n' "$output" >&2; exit 1; }
	printf '%s\n' "$output" | awk '/^ [^ ]/ { print $1 }'
}
