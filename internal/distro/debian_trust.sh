# shellcheck shell=sh
# Rebuilds the store of CAs with those in the folder $1. A host that lacks the package gets a store of ours alone,
# with which it can fetch the package. That then builds the whole one.
if command -v update-ca-certificates >/dev/null; then
	update-ca-certificates --fresh
else
	mkdir -p /etc/ssl/certs
	find "$1" -name '*.crt' -exec cat {} + >/etc/ssl/certs/ca-certificates.crt
fi
