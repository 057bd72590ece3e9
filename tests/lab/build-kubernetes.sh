# shellcheck shell=bash
# Kubernetes and what its nodes download, laid out as on the upstream sites. Sourced by build.

NEWEST_PREBUILT=1.34.3 # conda-forge has no later one
CRICTL=v1.34.0
CONTAINERD=2.3.8
RUNC=1.4.5
CNI=1.9.1
# The release that stands in for each series. etcd's members older than 3.5.20 cannot move to 3.6.
declare -A ETCD=([3.5]=v3.5.36 [3.6]=v3.6.5 [3.7]=v3.7.5)
declare -A COREDNS=([1.11]=v1.12.1 [1.12]=v1.12.1 [1.13]=v1.13.2 [1.14]=v1.14.6)

# compile_kubernetes VERSION FOLDER NAME=PACKAGE...
compile_kubernetes() {
	local version=$1 folder=$2 minor=${1#1.} source flags='' package
	shift 2
	source=$(NESTED=v0.$minor source_of "k8s.io/kubernetes@v$version")
	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		flags+=" -X $package.gitVersion=v$version -X $package.gitMajor=1 -X $package.gitMinor=${minor%.*} -X $package.gitTreeState=clean"
	done
	compile "$source" "$folder" "$flags" "$@"
}

# also_at FOLDER ADDRESS: serves a folder of the file mirror where upstream has it.
also_at() {
	mkdir -p "$SITES/${2%/*}"
	ln -sfnr "$CACHE/files/$1" "$SITES/$2"
}

# release VERSION ARCH FOLDER PROGRAM...
release() {
	local dir=$CACHE/files/release/v$1/bin/linux/$2 folder=$3 program
	shift 3
	mkdir -p "$dir"
	for program; do
		[[ -f $dir/$program.sha256 ]] && continue
		cp "$folder/$program" "$dir/"
		publish "$dir/$program"
	done
}

# series VERSION IMAGE: prints the major and minor of the image that a version's kubeadm names.
series() {
	unshare --net "$PARTS/k8s-$1/bin/kubeadm" config images list --kubernetes-version "v$1" 2>/dev/null | grep -oP "$2:v?\\K\\d+\\.\\d+"
}

kubernetes() {
	local bin=$PARTS/k8s-$1/bin program coredns
	if dpkg --compare-versions "$1" gt "$NEWEST_PREBUILT"; then
		for program in kubeadm kube-{apiserver,controller-manager,scheduler,proxy} kubelet kubectl; do
			compile_kubernetes "$1" "$bin" "$program=./cmd/$program"
		done
	elif [[ ! -f $CACHE/files/release/v$1/bin/linux/amd64/kubectl.sha256 ]]; then
		echo "build: Kubernetes $1"
		rm -rf "${bin%/bin}"
		micromamba create -y -q -p "${bin%/bin}" -c conda-forge --no-deps "kubernetes-"{server,node,client}"=$1"
	fi
	release "$1" amd64 "$bin" kubeadm kubelet kubectl
	echo "v$1" >"$CACHE/files/release/stable-${1%.*}.txt"
	also_at release dl.k8s.io/release

	coredns=${COREDNS[$(series "$1" coredns)]}
	etcd "$(series "$1" etcd)"
	coredns "$coredns"
	node_tools amd64 "$1"
	images kubernetes "$1" "$coredns"
}

# What a worker needs.
kubernetes_arm64() {
	local bin=$PARTS/k8s-$1-arm64/bin coredns
	need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	image_tools arm64
	GOARCH=arm64 compile_kubernetes "$1" "$bin" kubeadm=./cmd/kubeadm kubelet=./cmd/kubelet kube-proxy=./cmd/kube-proxy
	release "$1" arm64 "$bin" kubeadm kubelet
	GOARCH=arm64 CC=aarch64-linux-gnu-gcc node_tools arm64 "$1"
	coredns=${COREDNS[$(series "$1" coredns)]}
	GOARCH=arm64 coredns "$coredns"
	images arm64 "$1" "$coredns"
}

upstream_tests() {
	local bin=$PARTS/k8s-$1/bin
	TEST=1 compile_kubernetes "$1" "$bin" e2e.test=./test/e2e e2e_kubeadm.test=./test/e2e_kubeadm
	compile_kubernetes "$1" "$bin" ginkgo=github.com/onsi/ginkgo/v2/ginkgo agnhost=./test/images/agnhost
	image_tools amd64 agnhost bash,curl,netcat-openbsd,bind9-dnsutils,iproute2
	images conformance "$1" "$(source_of "k8s.io/kubernetes@v$1")"
}

etcd() {
	local dir=$PARTS/etcd-$1 program
	compile "$(source_of "go.etcd.io/etcd/server/v3@${ETCD[$1]}" "go.etcd.io/etcd/client/v2@v2.305.${ETCD[$1]##*.}")" "$dir" '' etcd=.
	if [[ $1 == 3.5 ]]; then
		unpack trixie/amd64 "$PARTS/etcd-debian" etcd-server etcd-client
		install -C -t "$dir" "$PARTS"/etcd-debian/usr/bin/etcd{ctl,utl}
		return
	fi
	for program in etcdctl etcdutl; do compile "$(source_of "go.etcd.io/etcd/$program/v3@${ETCD[$1]}")" "$dir" '' "$program=."; done
}

coredns() {
	local source
	source=$(source_of "github.com/coredns/coredns@$1")
	sed -i -E '/plugin\/(azure|clouddns|nomad|route53|trace)"/d' "$source/core/plugin/zplugin.go" # vendors' libraries are slow to compile
	compile "$source" "$PARTS/coredns-$1${GOARCH:+-$GOARCH}" '' coredns=.
}

# node_tools ARCH VERSION
node_tools() {
	local pause=$PARTS/pause-$1 project
	if [[ ! -x $pause ]]; then
		"${CC:-gcc}" -static -Os -o "$pause.new" "$HERE/images/pause.c"
		mv "$pause"{.new,}
	fi
	for project in kubernetes-sigs/cri-tools containerd/containerd opencontainers/runc; do
		also_at "${project#*/}" "github.com/$project/releases/download"
	done
	crictl "$1" "$2"
	if dpkg --compare-versions "$2" ge 1.34; then # Debian's containerd is too old for those
		containerd "$1"
		runc "$1"
	fi
}

# crictl ARCH VERSION: one build, under the name of each minor's release.
crictl() {
	local tag file
	compile "$(source_of "sigs.k8s.io/cri-tools@$CRICTL")" "$PARTS/crictl-$1" '' crictl=./cmd/crictl
	for tag in $CRICTL "v${2%.*}".{0,1}; do
		file=$CACHE/files/cri-tools/$tag/crictl-$tag-linux-$1.tar.gz
		[[ -f $file.sha256 ]] && continue
		archive "$file" "$PARTS/crictl-$1" crictl
		publish "$file"
	done
}

containerd() {
	local dir=$PARTS/containerd-$1 module=github.com/containerd/containerd/v2
	local file=$CACHE/files/containerd/v$CONTAINERD/containerd-static-$CONTAINERD-linux-$1.tar.gz
	[[ -f $file.sha256sum ]] && return
	TAGS=static_build,urfave_cli_no_docs compile "$(source_of "$module@v$CONTAINERD")" "$dir/bin" "-X $module/version.Version=v$CONTAINERD" \
		containerd=./cmd/containerd ctr=./cmd/ctr containerd-shim-runc-v2=./cmd/containerd-shim-runc-v2
	archive "$file" "$dir" --no-recursion bin bin/{containerd,ctr,containerd-shim-runc-v2}
	publish "$file" .sha256sum
}

runc() {
	local dir=$CACHE/files/runc/v$RUNC seccomp=$PARTS/libseccomp-$1
	grep -qs "runc.$1" "$dir/runc.sha256sum" && return
	need_packages pkg-config
	unpack "bookworm/$1" "$seccomp" libseccomp-dev
	CGO=1 TAGS=seccomp,netgo,osusergo,urfave_cli_no_docs PKG_CONFIG_SYSROOT_DIR=$seccomp PKG_CONFIG_LIBDIR=$(echo "$seccomp"/usr/lib/*/pkgconfig) \
		PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 \
		compile "$(source_of "github.com/opencontainers/runc@v$RUNC")" "$PARTS/runc" '-linkmode external -extldflags -static' "runc.$1=."
	install -D -t "$dir" "$PARTS/runc/runc.$1"
	(cd "$dir" && sha256sum runc.a*64 >sums && mv sums runc.sha256sum)
}

cni_plugins() {
	local file=$SITES/github.com/containernetworking/plugins/releases/download/v$CNI/cni-plugins-linux-$1-v$CNI.tgz path names=()
	[[ -f $file.sha256 ]] && return
	for path in main/{bridge,loopback,ptp} ipam/host-local meta/{portmap,bandwidth,tuning}; do
		compile "$(source_of "github.com/containernetworking/plugins@v$CNI")" "$PARTS/cni-$1" '' "${path#*/}=./plugins/$path"
		names+=("./${path#*/}")
	done
	archive "$file" "$PARTS/cni-$1" "${names[@]}"
	publish "$file" .sha256
}
