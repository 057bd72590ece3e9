# shellcheck shell=sh disable=SC2015,SC2034,SC2154 # the files of this folder are one script
# Reads the cluster: etcd, the stored settings and the control planes' shared files.

# field NAME: prints each text that the JSON on standard input has under that name.
field() { awk -F '"' -v name="$1" '{ for (i = 2; i < NF; i += 2) if ($i == name && $(i + 1) ~ /^ *: *$/) print $(i + 2) }'; }

# ask_etcd PATH BODY [SECONDS]
ask_etcd() {
	curl -q -sS -g -m "${3-5}" --cacert "$kubernetes/pki/etcd/ca.crt" --cert "$kubernetes/pki/etcd/healthcheck-client.crt" \
		--key "$kubernetes/pki/etcd/healthcheck-client.key" --data "$2" "$etcd/v3/$1"
}

# Asks this node's API server, or else the cluster's endpoint.
ask_api() {
	set -- --kubeconfig "$kubernetes/admin.conf" --cache-dir "$work/cache" --request-timeout 20s -n kube-system get "$@"
	answer=$(kubectl --server "$api" "$@" 2>/dev/null) || answer=$(kubectl "$@") || return
	[ -z "$answer" ] || printf '%s\n' "$answer"
}

# Tries a function for half a minute, and for longer on a host that is still starting.
patiently() {
	tries=0
	until trouble=$("$1" 2>&1); do
		tries=$((tries + 1))
		[ "$tries" -lt 10 ] || [ "$(cut -d . -f 1 "$root/proc/uptime")" -lt 300 ] || fail "$trouble"
		sleep 3
	done
}

# A read that needs a quorum also makes the member catch up. Unlike the health check, it passes under NOSPACE.
require_quorum() {
	answer=$(ask_etcd kv/range '{"key":"AA=="}') && [ -n "$(echo "$answer" | field revision)" ] ||
		fail "etcd on this node is down or has no quorum, so its data may be stale"
}

# Members that a recovery has left behind may have a quorum of their own, and their old data would pass for the newest.
# The one that went on shares their CA, and has another cluster ID and a far higher revision.
require_current() {
	ours=$(field cluster_id <status) revision=$(field revision <status)
	for peer in $(ask_etcd cluster/member/list '{}' | grep -o '"clientURLs":\["[^"]*' | cut -d '"' -f 4); do
		theirs=$(etcd=$peer && ask_etcd maintenance/status '{}' 2>/dev/null) || continue
		[ "$(echo "$theirs" | field cluster_id)" != "$ours" ] || continue
		later=$(echo "$theirs" | field revision)
		[ "${later:-0}" -le "${revision:-0}" ] ||
			fail "the cluster was recovered without this node, so its data is stale; run \`installer apply\`"
	done
}

read_cluster() {
	require_quorum
	ask_etcd maintenance/status '{}' >status || return
	! grep -q CORRUPT status || fail "etcd has raised the alarm CORRUPT"
	ask_api configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}' >kubeadm.yaml && [ -s kubeadm.yaml ] &&
		ask_api configmap kubelet-config --ignore-not-found -o 'jsonpath={.data.kubelet}' >kubelet.yaml &&
		ask_api nodes -o 'jsonpath={range .items[*]}{.metadata.name}{"\n"}{end}' >names &&
		ask_api pods -l component=kube-apiserver,tier=control-plane \
			-o 'jsonpath={range .items[*]}{.spec.containers[0].image}{"\n"}{end}' >images ||
		fail "the cluster's settings cannot be read from the API"
}

# image_of COMPONENT
image_of() { sed -n 's/^[ -]*image: *//p' "$kubernetes/manifests/$1.yaml" | tr -d "\"'" | head -n 1; }

tags() { sed -n 's/@.*//; s/.*:\([^/]*\)$/\1/p'; }

# Goes by the API servers' images, and by the stored version if no tag is a version.
lowest_version() {
	{
		{ image_of kube-apiserver && cat images; } | tags | sort -V
		sed -n 's/^kubernetesVersion: *//p' kubeadm.yaml | tr -d "\"'"
	} | grep -Ex -m 1 'v?1\.[0-9]+\.[0-9]+' || fail "neither an image nor the ClusterConfiguration has a version"
}

# Prints where on the host the files are that the API server's flags name. `installer backup` takes the same ones.
flagged_files() {
	tr -d "\"'" <"$kubernetes/manifests/kube-apiserver.yaml" | awk '
		BEGIN {
			split("encryption-provider-config audit-policy-file audit-webhook-config-file admission-control-config-file " \
				"authentication-config authentication-token-webhook-config-file authorization-config " \
				"authorization-webhook-config-file oidc-ca-file token-auth-file", flags, " ")
		}
		{ line = $0; sub(/^ */, "", line); if (sub(/^- +/, "", line)) item++; sub(/ *$/, "", line) }
		line ~ /^--[a-z-]+=/ { at = index(line, "="); value[substr(line, 3, at - 3)] = substr(line, at + 1); next }
		line ~ /^(name|mountPath|subPath|path): / {
			key = line; sub(/:.*/, "", key); sub(/^[^:]*: +/, "", line); sub(/\/+$/, "", line)
			if (!((item, key) in has)) has[item, key] = line
		}
		line == "hostPath:" { onHost[item] = 1 }
		END {
			for (i in onHost) source[has[i, "name"]] = has[i, "path"]
			for (f in flags) {
				file = value[flags[f]]; found = ""; deepest = -1
				for (i = 1; file != "" && i <= item; i++) {
					if (!((i, "mountPath") in has) || !(has[i, "name"] in source)) continue
					mount = has[i, "mountPath"]
					if (index(file "/", mount "/") != 1 || length(mount) <= deepest) continue
					deepest = length(mount)
					found = source[has[i, "name"]] (has[i, "subPath"] == "" ? "" : "/" has[i, "subPath"]) substr(file, deepest + 1)
				}
				if (found != "") print found
				else if (file != "" && flags[f] == "encryption-provider-config") {
					print "no volume of the API server holds " file ", the key to the Secrets" | "cat >&2"
					exit 1
				}
			}
		}'
}

# Copies into files/ what every control plane has alike, and prints the digests.
copy_files() {
	remove_tree files && mkdir -p files/etc/kubernetes &&
		cp -RL --preserve=mode "$kubernetes/pki" files/etc/kubernetes/ && flagged_files >flagged || return
	for leaf in apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-client \
		etcd/server etcd/peer etcd/healthcheck-client; do
		rm -f "files/etc/kubernetes/pki/$leaf.crt" "files/etc/kubernetes/pki/$leaf.key"
	done
	while IFS= read -r file; do
		[ -e "files$file" ] || { mkdir -p "files${file%/*}" && cp -L --preserve=mode "$root$file" "files$file"; } || return
	done <flagged
	find files -type f -exec sha256sum {} + | sort
}

# der FILE: prints its first certificate.
der() {
	sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p; /END CERTIFICATE/q' "$1" | grep -v -e ----- |
		tr -d '[:space:]' | base64 -d
}

# cluster_id PKI: prints the start of the digest of the first CA that the cluster had. It comes from the keys and not
# from a setting, so that a cluster which replaces this one, by whatever means, never prunes its backups.
cluster_id() {
	sed -n 's/^ca //p' "$1/installer-retired" 2>/dev/null | cut -c 1-16 | grep -m 1 . && return
	# In DER, the public key follows the optional version and five more fields of the certificate's first part.
	span=$(der "$1/ca.crt" | od -An -v -tu1 | awk '
		function enter(  count) {
			size = byte[at + 1]; at += 2
			if (size > 127) { count = size - 128; for (size = 0; count > 0; count--) size = size * 256 + byte[at++] }
		}
		function skip() { enter(); at += size }
		{ for (i = 1; i <= NF; i++) byte[++bytes] = $i + 0 }
		END {
			at = 1; enter(); enter()
			if (byte[at] == 160) skip()
			for (i = 0; i < 5; i++) skip()
			start = at; skip()
			if (byte[start] == 48 && at <= bytes) print start, at - start
		}')
	[ -n "$span" ] || fail "$kubernetes/pki/ca.crt holds no certificate"
	der "$1/ca.crt" | tail -c "+${span% *}" | head -c "${span#* }" | digest | cut -c 1-16
}

# Decodes lines of base64 that each have their own padding, which not every base64 takes. One process for each would
# be slow. A system with another base64 than GNU's has perl, but maybe no module, so the lines go by way of uuencode.
decode_lines() {
	if [ "$(printf 'QQ==\nQUE=\nQQ==\n' | base64 -d 2>/dev/null)" = AAAA ]; then
		base64 -d
	else
		perl -ne 'tr|A-Za-z0-9+/=\n| -_|d; $size = int(length() * 3 / 4); $_ .= " " x (-length() % 60);
			print substr(unpack("u", "M" . join("\nM", unpack("(a60)*"))), 0, $size)'
	fi
}

# The snapshot comes over etcd's own port, so nothing is written into etcd's folder.
save_snapshot() {
	ask_etcd maintenance/snapshot '{}' 1800 | field blob | decode_lines >etcd.db
	[ $(($(stat -c %s etcd.db) % 512)) = 32 ] &&
		[ "$(head -c -32 etcd.db | digest)" = "$(tail -c 32 etcd.db | od -An -v -tx1 | tr -d ' \n')" ] ||
		fail "etcd's snapshot is cut short, or does not match its checksum"
}

# Takes the snapshot and the files of one moment, which a rotation of keys may be changing.
capture() {
	for attempt in 1 2 3 4 5; do
		sleep $((attempt - 1))
		before=$(copy_files) || continue
		require_quorum
		# A name has whole seconds, and must not be that of the run before.
		[ "$(date +%s)" != "$(stat -c %Y "$outcome" 2>/dev/null)" ] || sleep 1
		time=$(date -u +%Y-%m-%dT%H:%M:%SZ)
		save_snapshot
		after=$(copy_files) && [ "$before" = "$after" ] || continue
		id=$(cluster_id files/etc/kubernetes/pki)
		return 0
	done
	fail "the cluster's keys cannot be read, or keep changing"
}
