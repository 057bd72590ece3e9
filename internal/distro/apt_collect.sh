# shellcheck shell=sh
# Downloads packages, and whatever they may depend on, into the folder $1, with an index. Names that no repository has
# are left out. Prints each file's package, version and digest. Nothing outside the folder is written.
# $2, unless empty, names a file of sources on the input, and $3 is true if the host's own do not count.
cd "$1" || exit
mkdir -p lists/partial cache/archives/partial sources
if [ "$3" = false ]; then
	[ ! -d /etc/apt/sources.list.d ] || cp -RL /etc/apt/sources.list.d/. sources
	[ ! -e /etc/apt/sources.list ] || cp /etc/apt/sources.list .
fi
[ -z "$2" ] || cat >"sources/$2"
shift 3
touch status sources.list
# With an empty status, what this host happens to have installed makes no difference.
cat >apt.conf <<END
#clear APT::Update;
Dir::Etc::sourcelist "$PWD/sources.list";
Dir::Etc::sourceparts "$PWD/sources";
Dir::State::lists "$PWD/lists";
Dir::State::status "$PWD/status";
Dir::Cache "$PWD/cache";
APT::Sandbox::User "root";
APT::Cmd::Pattern-Only "true";
Acquire::Languages "none";
Acquire::Retries "2";
END
apt-get -c apt.conf update -qq -o APT::Update::Error-Mode=any >&2

for name; do
	apt-cache -c apt.conf depends --recurse --no-recommends --no-suggests --no-conflicts --no-breaks --no-replaces \
		--no-enhances -- "$name" 2>/dev/null || true
done | grep -x '[a-z0-9][a-z0-9.+-]*' | sort -u >names
# shellcheck disable=SC2046 # package names are single words
[ ! -s names ] || apt-get -c apt.conf download -qq $(cat names) >&2
for name; do
	case $name in *=*) apt-get -c apt.conf download -qq -- "$name" >&2 ;; esac
done

: >index
for file in *.deb; do
	[ -e "$file" ] || continue
	sum=$(sha256sum <"$file" | cut -d ' ' -f 1)
	mv -- "$file" "$sum"
	{
		dpkg-deb --field "$sum"
		printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' "$sum" "$(stat -c %s "$sum")" "$sum"
	} >>index
	dpkg-deb --show --showformat="\${Package} \${Version} $sum\n" "$sum"
done
