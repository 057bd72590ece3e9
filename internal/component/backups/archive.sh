# shellcheck shell=sh disable=SC2154 # the files of this folder are one script
# Makes the archive and its card in the working folder, as internal/backup reads them.

# The snapshot and the archive are on the disk together. A tenth of the disk stays free, or 2 GiB of a large one.
require_room() {
	bytes=$(field dbSize <status)
	needed=$((2 * ${bytes:?etcd does not tell its size} / 1024 + 4096))
	disk=$(df -Pk . | awk 'NR == 2 { print $(NF - 4), $(NF - 2) }')
	reserve=$((${disk% *} / 10)) free=${disk#* }
	[ "$reserve" -le 2097152 ] || reserve=2097152
	[ "$free" -ge $((needed + reserve)) ] || fail "no room in $store: $((free / 1024)) MiB are free," \
		"and a backup needs $((needed / 1024)) MiB and leaves $((reserve / 1024)) MiB"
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

	gzip -t <archive
	[ "$(tar -xzf archive --to-command=sha256sum | cut -c 1-64 | tr -d '\n')" = "$(digest <manifest.json)$sums" ] ||
		fail "the archive does not read back as it was written"
	printf '{"format":1,"name":"%s","cluster":"%s","cluster_id":"%s","time":"%s","node":"%s","kubernetes":"%s","occasion":"%s","bytes":%s,"retired":%s}\n' \
		"$name" "$cluster" "$id" "$time" "$node" "$version" "$occasion" "$(stat -c %s archive)" \
		"$(grep -s . files/etc/kubernetes/pki/installer-retired | json_list)" >card
}
