# shellcheck shell=sh disable=SC2154 # the files of this folder are one script
# Makes the archive and its card in the working folder, as internal/backup reads them.

# eviction_line SIGNAL DEFAULT SIZE: prints the free KiB below which the kubelet evicts pods, on a disk of SIZE KiB.
# As in the kubelet, a default holds only while no line is set, and 100% switches a line off.
eviction_line() {
	tr -d "\"'" 2>/dev/null <"$root/var/lib/kubelet/config.yaml" | awk -v signal="$1" -v usual="$2" -v size="$3" '
		{ sub(/#.*/, "") }
		/^[^ ]/ { inside = /^evictionHard:/ }
		/^mergeDefaultEvictionSettings: *true/ { merged = 1 }
		inside && /[.].*:|[{]/ { set = 1 }
		inside && match($0, signal ": *[^ ,}]+") { line = substr($0, RSTART, RLENGTH); sub(/.*: */, "", line) }
		END {
			if (line == "" && (merged || !set)) line = usual
			unit = line; sub(/^[0-9.]*([eE][-+]?[0-9]+)?/, "", unit)
			power = unit == "" ? 0 : index("KMGTPE", toupper(substr(unit, 1, 1)))
			if (unit == "%") printf "%.0f\n", (line + 0 < 100 ? line * size / 100 : 0)
			else printf "%.0f\n", line * (unit == "m" ? 0.001 : (unit ~ /i$/ ? 1024 : 1000) ^ power) / 1024
		}'
}

# file_system FOLDER: prints its device and its size.
file_system() { df -Pk "$1/" 2>/dev/null | awk 'NR == 2 { print $1, $(NF - 4) }'; }

# stay_clear FOLDER SIGNAL DEFAULT: raises the reserve above the kubelet's line for a folder on the store's disk.
stay_clear() {
	[ "$(file_system "$root$1")" = "$(file_system .)" ] || return 0
	line=$(eviction_line "$2" "$3" "${disk% *}")
	[ $((line + margin)) -le "$reserve" ] || reserve=$((line + margin)) why=", to stay clear of the kubelet's $2"
}

# The snapshot and the archive are on the disk together. A tenth of the disk stays free, or 2 GiB of a large one.
require_room() {
	bytes=$(field dbSize <status)
	needed=$((2 * ${bytes:?etcd does not tell its size} / 1024 + 4096))
	disk=$(df -Pk . | awk 'NR == 2 { print $(NF - 4), $(NF - 2) }')
	reserve=$((${disk% *} / 10)) free=${disk#* }
	[ "$reserve" -le 2097152 ] || reserve=2097152
	margin=$((reserve / 4)) why=
	stay_clear /var/lib/kubelet nodefs.available 10%
	stay_clear /var/lib/containerd imagefs.available 15%
	[ "$free" -ge $((needed + reserve)) ] || fail "no room in $store: $((free / 1024)) MiB are free," \
		"and a backup needs $((needed / 1024)) MiB and leaves $((reserve / 1024)) MiB$why"
}

# Makes JSON's texts of lines, and a list of them.
quoted() { sed '/^$/d; s/[\\"]/\\&/g; s/.*/"&"/'; }
json_list() { printf '[%s]' "$(quoted | paste -s -d , -)"; }

pack() {
	version=$(lowest_version)
	cp "$config/cluster.yaml" cluster.yaml
	[ -z "$(find files -name '*[[:cntrl:]]*')" ] || fail "a file in $kubernetes/pki has a control character in its name"
	{ printf '%s\n' cluster.yaml kubeadm.yaml kubelet.yaml && find files -type f | sort && echo etcd.db; } >entries
	listed='' sums=''
	while IFS= read -r entry; do
		sum=$(digest <"$entry")
		sums=$sums$sum
		listed="$listed${listed:+,}
{\"name\":$(printf '%s\n' "$entry" | quoted),\"size\":$(stat -c %s "$entry"),\"sha256\":\"$sum\"}"
	done <entries
	printf '{"format":1,"cluster":"%s","time":"%s","kubernetesVersion":"%s","nodes":%s,"etcdVersion":"%s","etcdTag":"%s","entries":[%s]}\n' \
		"$cluster" "$time" "$version" "$(sort names | json_list)" "$(field version <status)" "$(image_of etcd | tags)" \
		"$listed" >manifest.json
	tar --no-unquote --hard-dereference -I 'gzip -1' -cf archive manifest.json -T entries
	rm etcd.db

	# With --ignore-zeros tar reads to the end, and so fails if gzip's own checksum does.
	found=$(tar -xzf archive --ignore-zeros --to-command="$sha256") || found=
	[ "$(printf '%s\n' "$found" | cut -c 1-64 | tr -d '\n')" = "$(digest <manifest.json)$sums" ] ||
		fail "the archive does not read back as it was written"
	printf '{"format":1,"name":"%s","cluster":"%s","cluster_id":"%s","time":"%s","node":"%s","kubernetes":"%s",' \
		"$name" "$cluster" "$id" "$time" "$node" "$version" >card
	printf '"etcd_cluster_id":"%s","occasion":"%s","bytes":%s,"retired":%s}\n' \
		"$(field cluster_id <status)" "$occasion" "$(stat -c %s archive)" \
		"$(grep -s . files/etc/kubernetes/pki/installer-retired | json_list)" >>card
}
