# shellcheck shell=sh
# Prints the name and version of those of the packages that the repositories offer, and changes nothing. $1 is the host's family.
# $2 is "cached" for the lists that the host has, or "fresh" for new ones, which go to a folder of their own.
family=$1 lists=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [ "$family" = rhel ]; then
	option=--cacheonly
	[ "$lists" = cached ] || option=--setopt=cachedir=$scratch
	dnf --quiet --assumeyes "$option" --setopt=logdir="$scratch" repoquery --latest-limit=1 --queryformat='%{name} %{version}-%{release}\n' "$@"
	exit
fi
printf '#clear APT::Update;\nDir::Cache "%s";\nAPT::Cmd::Pattern-Only "true";\nAcquire::Languages "none";\n' "$scratch" >"$scratch/apt.conf"
if [ "$lists" = fresh ]; then
	chmod 755 "$scratch"
	mkdir -p "$scratch/lists/partial"
	printf 'Dir::State::lists "%s/lists";\n' "$scratch" >>"$scratch/apt.conf"
	# One broken repository does not hide what the others have.
	apt-get -c "$scratch/apt.conf" update -qq >/dev/null 2>&1 || true
fi
apt-cache -c "$scratch/apt.conf" policy "$@" |
	awk '/^[^ ]/ { name = $1; sub(/:.*/, "", name) } $1 == "Candidate:" && $2 != "(none)" { print name, $2 }'
