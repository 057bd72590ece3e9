package kubeadmconfig

import (
	"testing"

	"installer/internal/overlay"
)

func TestAnAddonMovesToWhereKubeadmLooksForIt(t *testing.T) {
	for _, c := range []struct{ addon, config, running, want string }{
		{"kube-proxy", "imageRepository: b/k8s", "a:5000/kube-proxy:v1.31.4", "b/k8s/kube-proxy:v1.31.4"},
		{"kube-proxy", "dns: {imageRepository: b, imageTag: v2}", "a/kube-proxy:v1", "registry.k8s.io/kube-proxy:v1"},
		{"coredns", "imageRepository: b", "registry.k8s.io/coredns/coredns:v1@sha256:0a", "b/coredns:v1@sha256:0a"},
		{"coredns", "imageRepository: b", "b/coredns/coredns:v1", "b/coredns/coredns:v1"},
		{"coredns", "imageRepository: registry.k8s.io", "a/coredns:v1", "registry.k8s.io/coredns/coredns:v1"},
		{"coredns", "{imageRepository: a, dns: {imageRepository: registry.k8s.io}}", "a/coredns:v1", "registry.k8s.io/coredns/coredns:v1"},
		{"coredns", "dns: {imageRepository: a, imageTag: v2}", "a/coredns:v1@sha256:0a", "a/coredns:v2"},
		{"coredns", "dns: {imageRepository: a, imageTag: v2}", "a/coredns:v2@sha256:0a", "a/coredns:v2@sha256:0a"},
		{"coredns", "dns: {imageRepository: a, imageTag: 'v2@sha256:0b'}", "a/coredns:v2@sha256:0a", "a/coredns:v2@sha256:0b"},
	} {
		document, err := overlay.Parse(c.config)
		if err != nil {
			t.Fatal(err)
		}
		source := Cluster{Document: document}.AddonSource(c.addon)
		if got := source.Move(c.running); got != c.want || source.Move(got) != got {
			t.Errorf("with %s, %s becomes %s and then %s, want %s", c.config, c.running, got, source.Move(got), c.want)
		}
	}
}
