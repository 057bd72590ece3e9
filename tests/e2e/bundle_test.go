//go:build e2e

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestAirGap installs and upgrades from a bundle, with the registry and the mirrors switched off.
func TestAirGap(t *testing.T) {
	skipIfShort(t)
	const archive, ownImage = "bundle.tar", "192.0.2.1:5000/busybox:latest"
	hosts := []string{"all1", "w1"}
	s := newScenario(t, "1.30.3", hosts...)
	wantBare := func(s *scenario, body func()) {
		before := s.files(hosts...)
		body()
		s.wantUnchanged(before, s.files(hosts...))
		for _, host := range hosts {
			s.wantNoText("/var/lib on "+host, s.on(host, "ls /var/lib"), "installer")
		}
	}
	wantSettled := func(s *scenario, version string) {
		s.wantHealthy(version)
		for _, host := range hosts {
			s.wantSame("what is left on "+host, s.on(host, `find /var/lib/installer* /var/tmp /usr/bin -name 'bundle*' -o -name '*scratch*' -o -name '.*.part'`), "")
			pinned := s.on(host, `ctr -n k8s.io images list -q 'labels."io.cri-containerd.pinned"==pinned'`)
			s.wantText("the pinned images of "+host, pinned, "/kube-proxy:v"+version, "/coredns:", "/pause:", ownImage)
			if strings.Count(pinned, "/kube-proxy:") != 1 {
				s.Errorf("%s keeps an earlier kube-proxy pinned:\n%s", host, pinned)
			}
		}
		s.installer("plan", "--exit-code")
	}

	s.step("list", func(s *scenario) {
		s.wantText("the list", s.installer("bundle", "list", "--to", "v1.31").stdout.String(),
			"v1.30.3/bin/linux/amd64/kubeadm", "v1.31.4/bin/linux/amd64/kubelet",
			"/etcd:3.5.12-0", "/etcd:3.5.15-0", "/kube-apiserver:v1.31.4", "haproxy", "containerd")
	})
	s.step("create", func(s *scenario) {
		wantBare(s, func() { s.installer("bundle", "create", "--to", "v1.31", "--image", ownImage, "--output", archive) })
		s.lab("mirrors", "off")
	})
	s.step("damaged", func(s *scenario) {
		wantBare(s, func() {
			s.flipMiddleByte(archive)
			defer s.flipMiddleByte(archive)
			s.wantText("the refusal", s.startInstaller("install", "--bundle", archive).wait(2).output(), "damaged")
		})
	})
	s.step("lacking", func(s *scenario) {
		inventory := s.read(inventoryFile)
		defer s.write(inventoryFile, inventory)
		s.set("services.kubeadm.kubernetesVersion", "v1.30.4")
		wantBare(s, func() {
			s.wantText("the refusal", s.startInstaller("install", "--bundle", archive).wait(2).output(), "v1.30.4/bin/linux/amd64/kubeadm", "kube-proxy:v1.30.4")
		})
	})
	s.step("install", func(s *scenario) {
		s.installer("install", "--bundle", archive)
		wantSettled(s, "1.30.3")
	})
	s.step("upgrade", func(s *scenario) {
		s.installer("upgrade", "--to", "v1.31", "--bundle", archive, "--yes")
		wantSettled(s, "1.31.4")
	})
	s.step("report", func(s *scenario) {
		s.installer("check", "--report", "report.tar.gz")
		s.wantText("the report", s.start("tar", "tar", "-tzf", "report.tar.gz").wait(0).stdout.String(),
			"hosts/all1/static-pods.log", "hosts/all1/haproxy.log", "hosts/w1/kubelet.log", "status.json", "logs/")
	})
}

// flipMiddleByte damages a file of the working folder, or repairs it again.
func (s *scenario) flipMiddleByte(name string) {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_RDWR, 0)
	s.must(err)
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	s.must(err)
	one := make([]byte, 1)
	_, err = file.ReadAt(one, size/2)
	s.must(err)
	one[0] ^= 1
	_, err = file.WriteAt(one, size/2)
	s.must(err)
}
