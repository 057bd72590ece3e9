#!/bin/sh
# Starts Calico's daemons on a node. The image has no BIRD, so it serves only the VXLAN backend.
set -e

[ "$CALICO_NETWORKING_BACKEND" = vxlan ] || { echo "this image has no BIRD" >&2; exit 1; }
calico-node -startup
NODENAME=$(cat /var/lib/calico/nodename)
export NODENAME
export FELIX_FELIXHOSTNAME="$NODENAME" FELIX_DATASTORETYPE="$DATASTORE_TYPE"
export FELIX_METADATAADDR=none FELIX_LOGFILEPATH=none FELIX_LOGSEVERITYFILE=none FELIX_LOGSEVERITYSYS=none
calico-node -allocate-tunnel-addrs -allocate-tunnel-addrs-run-once

# Felix ends whenever its configuration changes.
for daemon in felix monitor-addresses allocate-tunnel-addrs monitor-token; do
	while :; do calico-node "-$daemon" || true; sleep 1; done &
done
trap 'exit 0' TERM
wait
