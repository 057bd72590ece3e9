# shellcheck shell=sh
# Has kubeadm ($1) write a control plane's manifests into a temporary folder, from the configuration on standard input.
# $2 is the folder of patches. With $3 set to "replace", ours are replaced by the name and content pairs that follow.
kubeadm=$1 patches=$2 mode=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/config.yaml"
mkdir "$work/patches" "$work/out"
[ ! -d "$patches" ] || cp -RL "$patches/." "$work/patches"
[ "$mode" != replace ] || rm -f "$work"/patches/*-installer*
while [ $# -gt 0 ]; do
	printf %s "$2" >"$work/patches/$1"
	shift 2
done

cd "$work" || exit
phase() {
	KUBEADM_INIT_DRYRUN_DIR=$work/out "$kubeadm" init phase "$@" --dry-run --config "$work/config.yaml" >/dev/null
}
phase etcd local &
phase control-plane all
wait $!
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	find "$work/out" -name "$component.yaml" -exec cat {} +
	printf '\0'
done
