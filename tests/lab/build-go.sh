# shellcheck shell=bash
# Compiles programs that Debian and conda-forge lack, from the Go module proxy, and publishes them. Sourced by build.

# Less garbage collection and no debugging data, to compile sooner.
go_build() {
	local verb=(build)
	[[ ! ${TEST:-} ]] || verb=(test -c -vet=off)
	CGO_ENABLED=${CGO:-0} GOGC=400 GOWORK=off go "${verb[@]}" -mod=mod -trimpath -buildvcs=false -gcflags=all=-dwarf=false -tags "${TAGS:-}" "$@"
}

# source_of MODULE@VERSION [MODULE@VERSION...]: prints a folder with a copy of the module, to be built as its makers do,
# with its own replace lines. The proxy leaves out nested modules: the other arguments name those, and where one is
# not named it has the version in NESTED, or the module's own.
source_of() {
	local dir=$PARTS/src/${1//\//_} module=$1 nested version other
	shift
	if [[ ! -f $dir/.ready ]]; then
		rm -rf "$dir"
		mkdir -p "$PARTS/src"
		(cd / && go mod download "$module") || return
		cp -r --no-preserve=mode "$(cd / && go list -m -f '{{.Dir}}' "$module")" "$dir"
		while read -r nested; do
			version=${NESTED:-${module#*@}}
			for other; do [[ ${other%@*} != "$nested" ]] || version=${other#*@}; done
			go mod edit -replace "$nested=$nested@$version" "$dir/go.mod"
		done < <(sed -nE '/FORBIDDEN/d; s,^(replace)?\s*(\S+)( \S+)? => \.\.?/.*,\2,p' "$dir/go.mod")
		touch "$dir/.ready"
	fi
	echo "$dir"
}

# compile SOURCE FOLDER LDFLAGS NAME=PACKAGE...: builds those of the programs that the folder lacks.
# GOARCH, CGO and TAGS apply, and TEST=1 builds a package's tests.
compile() {
	local source=$1 folder=$2 flags=$3 program
	shift 3
	mkdir -p "$folder"
	for program; do
		[[ -x $folder/${program%=*} ]] && continue
		echo "build: ${folder#"$PARTS"/}/${program%=*}"
		(cd "$source" && go_build -ldflags "-s $flags" -o "$folder/.new" "${program#*=}") 2>"$folder/.log" ||
			{ tail "$folder/.log" >&2; exit 1; }
		mv "$folder/.new" "$folder/${program%=*}"
	done
}

# publish FILE [SUFFIX]: writes the checksum file that marks a download as done. Some sites also name the file in it.
publish() {
	if [[ ${2:-} ]]; then (cd "${1%/*}" && sha256sum "${1##*/}"); else sha256sum "$1" | cut -d' ' -f1; fi >"$1.new"
	mv "$1.new" "$1${2:-.sha256}"
}

# archive FILE FOLDER MEMBER...
archive() {
	mkdir -p "${1%/*}"
	tar -C "$2" -I 'gzip -1' -cf "$1" "${@:3}"
}

images() { unshare --net python3 -B "$HERE/images.py" "$CACHE" "$@"; }
