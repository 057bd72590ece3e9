# shellcheck shell=bash
# The add-ons' programs, and their manifests at the addresses where the makers publish them. Sourced by build.

CALICO=v3.28.5 # the newest that the Go module proxy serves, under the version below
CALICO_MODULES=(github.com/projectcalico/calico@v1.11.0-cni-plugin.0.20250813170300-a0db560f0520
	github.com/projectcalico/api@v0.0.0-20240708202104-e3f70b269c2c)
CILIUM=v1.19.7
FLANNEL=v0.28.10
LOCAL_PATH=v0.0.37
METALLB=v0.16.2
METRICS_SERVER=v0.8.1

# addon NAME SOURCE REPOSITORY/TAG PATH: publishes a manifest as GitHub does, and the images that it names.
addon() {
	install -D -m 644 "$2/$4" "$SITES/raw.githubusercontent.com/$3/$4"
	images "$1" "$2/$4"
}

calico() {
	local source
	source=$(source_of "${CALICO_MODULES[@]}")
	cni_plugins amd64
	compile "$source" "$PARTS/calico" "-X main.VERSION=$CALICO -X ${CALICO_MODULES[0]%@*}/node/pkg/lifecycle/startup.VERSION=$CALICO" \
		calico-node=./node/cmd/calico-node mountns=./node/cmd/mountns calico=./cni-plugin/cmd/calico install=./cni-plugin/cmd/install \
		kube-controllers=./kube-controllers/cmd/kube-controllers check-status=./kube-controllers/cmd/check-status \
		calico-typha=./typha/cmd/calico-typha
	addon calico "$source" "projectcalico/calico/$CALICO" manifests/calico.yaml
}

flannel() {
	local source plugins
	source=$(source_of "github.com/flannel-io/flannel@$FLANNEL")
	sed -i '/backend\/tencentvpc"/d' "$source/main.go" # the proxy lacks that cloud's library
	CGO=1 TAGS=netgo,osusergo compile "$source" "$PARTS/flannel" '-linkmode external -extldflags -static' flanneld=.
	compile "$source" "$PARTS/flannel" '' install-conf=./cmd/install_conf
	# The proxy lacks flannel's CNI plugin. Its ancestor speaks CNI 1.0 when it is built with today's library.
	cni_plugins amd64
	plugins=$(source_of "github.com/containernetworking/plugins@v$CNI")
	cp -r "$(source_of github.com/containernetworking/plugins@v0.9.1)/plugins/meta/flannel" "$plugins/plugins/meta/"
	compile "$plugins" "$PARTS/flannel" '' flannel=./plugins/meta/flannel
	addon flannel "$source" "flannel-io/flannel/$FLANNEL" Documentation/kube-flannel.yml
}

local_path() {
	local source
	source=$(source_of "github.com/rancher/local-path-provisioner@$LOCAL_PATH")
	compile "$source" "$PARTS/local-path" '' local-path-provisioner=.
	addon local-path "$source" "rancher/local-path-provisioner/$LOCAL_PATH" deploy/local-path-storage.yaml
}

metallb() {
	local source
	source=$(source_of "go.universe.tf/metallb@$METALLB")
	compile "$source" "$PARTS/metallb" '' controller=./controller speaker=./speaker
	addon metallb "$source" "metallb/metallb/$METALLB" config/manifests/metallb-native.yaml
}

# chart SOURCE INDEX FOLDER: publishes a chart in one folder of the sites, and its repository's index in another.
chart() {
	local name=${1##*/} index=$SITES/$2/index.yaml version file
	[[ -f $index ]] && return
	version=$(grep -oP '^version: \K.*' "$1/Chart.yaml")
	file=${3/VERSION/$version}/$name-$version.tgz
	archive "$SITES/$file" "${1%/*}" "$name"
	install -D -m 644 /dev/stdin "$index" <<-END
		apiVersion: v1
		entries:
		  $name:
		    - {apiVersion: v2, name: $name, version: $version, urls: ["https://$file"], digest: $(sha256sum "$SITES/$file" | cut -d' ' -f1)}
	END
}

metrics_server() {
	local source
	source=$(source_of "sigs.k8s.io/metrics-server@$METRICS_SERVER")
	compile "$source" "$PARTS/metrics-server" '' metrics-server=./cmd/metrics-server
	images metrics-server "$source/charts/metrics-server/Chart.yaml"
	chart "$source/charts/metrics-server" kubernetes-sigs.github.io/metrics-server \
		github.com/kubernetes-sigs/metrics-server/releases/download/metrics-server-helm-chart-VERSION
}

# The agent compiles its packet programs on each node, so its image has clang. It has no Envoy.
cilium() {
	local source
	source=$(source_of "github.com/cilium/cilium@$CILIUM")
	cni_plugins amd64
	TAGS=ipam_provider_operator compile "$source" "$PARTS/cilium" "-X github.com/cilium/cilium/pkg/version.ciliumVersion=${CILIUM#v}" \
		cilium-agent=./daemon cilium-operator-generic=./operator cilium-cni=./plugins/cilium-cni cilium-dbg=./cilium-dbg \
		cilium-health-responder=./cilium-health/responder cilium-mount=./tools/mount cilium-sysctlfix=./tools/sysctlfix
	image_tools amd64 cilium bash,clang-19,bpftool,util-linux,mount
	chmod +x "$source"/plugins/cilium-cni/*.sh "$source/images/cilium/init-container.sh"
	images cilium "$CILIUM" "$source"
	chart "$source/install/kubernetes/cilium" helm.cilium.io helm.cilium.io
}
