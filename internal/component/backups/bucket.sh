# shellcheck shell=sh disable=SC2154 # the files of this folder are one script
# Copies a backup to S3. Keys pass only through the shell's own printf and through pipes, so no process list shows
# them. That rules out openssl for the signature, and an older curl cannot sign.

hex() { od -An -v -tx1 | tr -d ' \n'; }

# unhex HEX MASK: prints the bytes, each combined with the mask.
unhex() {
	digits=$1 escaped=
	while [ -n "$digits" ]; do
		byte=$((0x${digits%"${digits#??}"} ^ $2)) digits=${digits#??}
		escaped="$escaped\\$((byte / 64))$((byte / 8 % 8))$((byte % 8))"
	done
	# shellcheck disable=SC2059 # it holds only octal escapes
	printf "$escaped"
}

# hmac KEY TEXT: HMAC-SHA256, with the key and the result in hex.
hmac() {
	block=$1
	[ ${#block} -le 128 ] || block=$(unhex "$block" 0 | digest)
	while [ ${#block} -lt 128 ]; do block=${block}00; done
	inner=$({ unhex "$block" 54 && printf %s "$2"; } | digest)
	{ unhex "$block" 92 && unhex "$inner" 0; } | digest
}

# signed_headers METHOD PATH QUERY FILE
signed_headers() {
	now=$(date -u +%Y%m%dT%H%M%SZ) payload=$(digest <"$4") signed='host;x-amz-content-sha256;x-amz-date'
	scope=${now%T*}/$region/s3/aws4_request
	headers=$(printf 'host:%s\nx-amz-content-sha256:%s\nx-amz-date:%s' "${endpoint#*://}" "$payload" "$now")
	canonical=$(printf '%s\n%s\n%s\n%s\n\n%s\n%s' "$1" "$2" "$3" "$headers" "$signed" "$payload" | digest)
	key=$(printf 'AWS4%s' "$(setting bucket secret_key)" | hex)
	for part in "${now%T*}" "$region" s3 aws4_request "$(printf 'AWS4-HMAC-SHA256\n%s\n%s\n%s' "$now" "$scope" "$canonical")"; do
		key=$(hmac "$key" "$part")
	done
	printf '%s\n' "$headers" | sed 's/:/: /'
	printf 'Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s\n' \
		"$(setting bucket access_key)" "$scope" "$signed" "$key"
}

# request METHOD KEY [QUERY [FILE]]: leaves the answer in the file "answer".
request() {
	method=$1 path=/$bucket${2:+/$2} query=${3-} body=${4-/dev/null}
	if [ "$method" = PUT ]; then set -- -T "$body"; else set -- -X "$method"; fi
	for pause in 0 2 5; do
		sleep "$pause"
		: >answer
		status=$(signed_headers "$method" "$path" "$query" "$body" | curl -q -sS -g --connect-timeout 15 --speed-limit 1024 \
			--speed-time 60 -H @- -o answer -w '%{http_code}' "$@" "$endpoint$path${query:+?$query}" 2>trouble) || status=none
		case $status in 2??) return 0 ;; none | 429 | 5??) ;; *) break ;; esac
	done
	[ "$status" != none ] || fail "$kept $endpoint cannot be reached: $(head -n 1 trouble)"
	# The rest of an answer may quote the request.
	fail "$kept the bucket $bucket refuses $method with HTTP $status $(element Code <answer | head -n 1)"
}

# element NAME: prints the texts of those XML elements that hold only what a name of ours may.
element() { tr '<' '\n' | sed -n "s|^$1>\([A-Za-z0-9_./-]*\)\$|\1|p"; }

bucket_card() { request GET "$place/$1.json" && cat answer; }

# Writes the names of the cluster's objects to the file "objects".
list_bucket() {
	: >objects
	last=
	while :; do
		request GET '' "$(printf 'list-type=2&prefix=%s/%s' "$place" "${last:+&start-after=$place/$last}" | sed 's|/|%2F|g')"
		element Key <answer | cut -c "$((${#place} + 2))-" >>objects
		[ "$(element IsTruncated <answer)" = true ] || return 0
		[ "$(tail -n 1 objects)" != "$last" ] || fail "$kept the list of the bucket $bucket does not end"
		last=$(tail -n 1 objects)
	done
}

prune_bucket() {
	list_bucket
	sed -n 's/\.tar\.gz\.age$//p' objects | while read -r old; do
		if ! grep -qxF "$old.json" objects; then
			# Only a name with no occasion proves whose unfinished upload this is.
			case $old in "$cluster"-????????T??????Z-"$node") request DELETE "$place/$old.tar.gz.age" ;; esac
		elif own "$old" bucket_card; then
			echo "$old"
		fi
	done >ours
	surplus <ours | while read -r old; do
		request DELETE "$place/$old.json"
		request DELETE "$place/$old.tar.gz.age"
	done
}

# upload ARCHIVE CARD FATE: FATE begins the message of a failure.
upload() {
	endpoint=$(setting bucket endpoint) region=$(setting bucket region) bucket=$(setting bucket bucket)
	place=$(setting bucket folder)/$id kept=$3
	http_proxy=$(setting bucket http_proxy) https_proxy=$(setting bucket https_proxy) no_proxy=$(setting bucket no_proxy)
	export http_proxy https_proxy no_proxy
	command -v age >/dev/null || fail "$kept the program age is not installed"
	setting bucket recipient >recipients
	age -R recipients -o encrypted "$1" || fail "$kept age cannot encrypt it"
	request PUT "$place/$name.tar.gz.age" '' encrypted
	request PUT "$place/$name.json" '' "$2"
	kept="the backup is uploaded, but older ones stay, since"
	prune_bucket
}
