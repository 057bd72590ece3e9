# shellcheck shell=sh
# Usage: pinned | import IMAGE ARCHIVE | unpin IMAGE...
# The kubelet's garbage collection spares an image with this label.
label=io.cri-containerd.pinned
socket=$(sed -n 's|^runtime-endpoint: *"\{0,1\}unix://\([^"]*\).*|\1|p' /etc/crictl.yaml 2>/dev/null || true)
images() { ctr --address "${socket:-/run/containerd/containerd.sock}" --namespace k8s.io images "$@"; }

verb=$1
shift
case $verb in
pinned) images list --quiet "labels.\"$label\"==pinned" ;;
unpin) for image; do images label "$image" "$label=" >/dev/null; done ;;
import)
	# The first that the configuration names is the CRI plugin's.
	snapshotter=$(containerd config dump 2>/dev/null |
		sed -n "s/^ *snapshotter = [\"']\([^\"']\{1,\}\).*/\1/p" | head -n 1)
	# containerd 2 imports through its transfer service, which unpacks only for overlayfs. 1.6 lacks the flag.
	locally=$(images import --help 2>&1 | sed -n 's/^ *\(--local\) .*/\1/p')
	images import ${locally:+"$locally"} --snapshotter "${snapshotter:-overlayfs}" "$2" >/dev/null
	images label "$1" "$label=pinned" >/dev/null
	;;
esac
