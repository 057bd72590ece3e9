# shellcheck shell=sh
# As apt_collect.sh, for dnf. $4 is the release's major number.
cd "$1" || exit
mkdir sources
[ "$3" = true ] || [ ! -d /etc/yum.repos.d ] || cp -RL /etc/yum.repos.d/. sources
[ -z "$2" ] || cat >"sources/$2"
release=$4
shift 4
# In an empty root, dnf wants every dependency. One name at a time, since alternatives may conflict.
for name; do
	dnf --quiet --assumeyes --installroot="$PWD/root" --releasever="$release" \
		--setopt=varsdir=/etc/dnf/vars,/etc/yum/vars --setopt=module_platform_id="platform:el$release" \
		--setopt=install_weak_deps=False --setopt=strict=False \
		--setopt=reposdir="$PWD/sources" install --downloadonly --downloaddir="$PWD" -- "$name" >&2
done

: >tags
for file in *.rpm; do
	[ -e "$file" ] || continue
	sum=$(sha256sum <"$file" | cut -d ' ' -f 1)
	format="package\t%{NAME}\t%{ARCH}\t%{EPOCHNUM}:%{VERSION}-%{RELEASE}\t$sum\t$(stat -c %s "$file")\n"
	for kind in provide require conflict obsolete; do
		format="${format}[${kind}s\t%{${kind}name}\t%{${kind}flags:depflags}\t%{${kind}version}\n]"
	done
	rpm --query --package --nosignature --queryformat "${format}[file\t%{FILENAMES}\n]" "./$file" >>tags
	mv -- "$file" "$sum"
done

# Hosts have no createrepo, so the index is written here. The first pass finds the files that packages require.
awk -F '\t' '
	function escaped(text) { gsub(/&/, "\\&amp;", text); gsub(/</, "\\&lt;", text);
		gsub(/"/, "\\&quot;", text); return text }
	function version(text,    epoch, parts) {
		epoch = text ~ /^[0-9]+:/ ? text + 0 : 0
		sub(/^[0-9]+:/, "", text)
		split(escaped(text), parts, "-")
		return " epoch=\"" epoch "\" ver=\"" parts[1] "\"" (parts[2] == "" ? "" : " rel=\"" parts[2] "\"")
	}
	function enter(kind) {
		if (kind == section) return
		if (section != "") print "</rpm:" section ">"
		if (kind != "") print "<rpm:" kind ">"
		section = kind
	}
	function finish() { enter(""); if (count++) print "</format></package>" }
	BEGIN {
		flag["="] = "EQ"; flag["<"] = "LT"; flag["<="] = "LE"; flag[">"] = "GT"; flag[">="] = "GE"
		print "<metadata xmlns=\"http://linux.duke.edu/metadata/common\" xmlns:rpm=\"http://linux.duke.edu/metadata/rpm\">"
	}
	NR == FNR { if ($1 == "requires") required[$2]; next }
	$1 == "package" {
		finish()
		print "<package type=\"rpm\"><name>" $2 "</name><arch>" $3 "</arch><version" version($4) "/>"
		print "<checksum type=\"sha256\" pkgid=\"YES\">" $5 "</checksum><size package=\"" $6 "\"/>" \
			"<location href=\"" $5 ".rpm\"/><format>"
		next
	}
	$1 == "file" { enter(""); if ($2 in required || $2 ~ /bin\//) print "<file>" escaped($2) "</file>"; next }
	$2 !~ /^rpmlib\(/ { enter($1);
		print "<rpm:entry name=\"" escaped($2) "\"" ($3 in flag ? " flags=\"" flag[$3] "\"" version($4) : "") "/>" }
	END { finish(); print "</metadata>" }' tags tags >index
awk -F '\t' '$1 == "package" { print $2, $4, $5 }' tags
