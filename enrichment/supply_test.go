package enrichment

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"installer/internal/host/hosttest"
)

func TestLocalThirdparties(t *testing.T) {
	folder := t.TempDir()
	hosttest.WantEqual(t, os.WriteFile(filepath.Join(folder, "tool-arm64"), nil, 0o600), nil)
	with := func(entries string) (*Loaded, error) {
		return Parse(filepath.Join(folder, "cluster.yaml"), []byte(base+"services: {thirdparties: {"+entries+"}}"), Options{})
	}
	loaded, err := with(`/opt/a: './tool-${arch}', /opt/b: {source: /absent/b}, /opt/c: resources/scripts/etcdctl.sh`)
	if err != nil {
		t.Fatal(err)
	}
	files := loaded.Cluster.Services.Thirdparties
	same(t, [2]any{files["/opt/a"].Source, filepath.Join(folder, "tool-${arch}")},
		[2]any{files["/opt/a"].LocalName, "tool-${arch}"}, [2]any{files["/opt/b"].LocalName, "/absent/b"},
		[2]any{files["/opt/c"].Source, ""}, [2]any{files["/usr/bin/kubeadm"].LocalName, ""})
	hosttest.WantText(t, fmt.Sprint(loaded.Warnings), "/opt/b.source: warning: cannot be read", "KubeMarine's own", "!/opt/a")

	for source, want := range map[string]string{
		"ftp://a/b": "expected a URL", "http:/a": "expected a URL", "": "expected a URL", ".": "not a regular file",
	} {
		_, err := with("/opt/a: {source: '" + source + "'}")
		hosttest.WantError(t, err, want)
	}
}

func TestLaterContainerdTablesAreTranslated(t *testing.T) {
	const at = "services.cri.containerdConfig."
	loaded := expect(t, base+`services:
  cri:
    containerdConfig:
      version: 3
      plugins:
        io.containerd.cri.v1.images:
          pinned_images: {sandbox: 'a/pause:{{ env.N }}', agent: a/agent}
          registry: {config_path: /etc/mirrors}
          snapshotter: zfs
        io.containerd.cri.v1.runtime: {cni: {bin_dir: '', bin_dirs: [/cni]}, containerd: {runtimes: {}}}
      plugins."io.containerd.grpc.v1.cri".registry: {config_path: ''}
      plugins."io.containerd.grpc.v1.cri".containerd: {snapshotter: native}
pools:
  gpu:
    services:
      cri:
        containerdConfig:
          plugins.'io.containerd.cri.v1.runtime'.containerd.default_runtime_name: nvidia
`, at+"version", "2", at+criTable+".sandbox_image", `"a/pause:50"`, at+criTable+".cni.bin_dir", `"/cni"`,
		at+registryTable+".config_path", `"/etc/mirrors"`, at+criTable+".containerd.snapshotter", `"native"`,
		"pools.gpu."+at+criTable+".containerd.default_runtime_name", `"nvidia"`)
	hosttest.WantText(t, fmt.Sprint(loaded.Warnings), "pinned_images.agent: warning: containerd 1.7",
		"snapshotter: warning: is not used", "!sandbox")
	hosttest.WantText(t, fmt.Sprint(loaded.Cluster.Services.CRI.Config), "!cri.v1.runtime")
	hosttest.WantEqual(t, loaded.Cluster.SetByUser[at+criTable+".sandbox_image"], true)
}

func TestBlankContainerdSettingsAreNotSet(t *testing.T) {
	const config = base + "services:\n  cri:\n    containerdConfig:\n      "
	const at = "services.cri.containerdConfig."
	expect(t, config+registryTable+": {config_path: '', mirrors: {a.test: {endpoint: ['http://m']}}}",
		at+registryTable+".config_path", "unset")
	expect(t, config+registryTable+": {config_path: '', mirrors: {}}",
		at+registryTable+".config_path", `"/etc/containerd/certs.d"`)

	const options = `plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options: `
	printed := expect(t, config+options+"{ShimCgroup: '', SystemdCgroup: false}", at+runcTable+".options", "true")
	hosttest.WantText(t, fmt.Sprint(printed.Warnings), "gives way to the kubelet's cgroupDriver")
	_, err := parse(config + options + "{SystemdCgroup: false}")
	hosttest.WantError(t, err, "9:", "disagrees with the kubelet's cgroupDriver")
}
