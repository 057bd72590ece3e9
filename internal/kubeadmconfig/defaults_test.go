package kubeadmconfig_test

import (
	"fmt"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/overlay"
)

func TestTheDefaultDNSAddressIsTheTenthOfTheFirstSubnet(t *testing.T) {
	for subnet, want := range map[string]string{
		"10.96.0.0/12": "[10.96.0.10]", "172.30.5.7/16": "[172.30.0.10]", "fd03::/112,10.96.0.0/12": "[fd03::a]", "": "<nil>",
	} {
		defaults := parse(t, fmt.Sprintf("networking: {serviceSubnet: %q}", subnet)).KubeletDefaults()
		hosttest.WantEqual(t, fmt.Sprint(defaults["clusterDNS"]), want)
	}
}

func TestKubeletFieldsReturnToKubeadmsValues(t *testing.T) {
	document := func(text string) overlay.Document {
		parsed, err := overlay.Parse(text)
		must(t, err)
		return parsed
	}
	defaults := parse(t, "networking: {serviceSubnet: 10.96.0.0/12, dnsDomain: old.local}").KubeletDefaults()
	const (
		ours = `{clusterDNS: [10.0.0.53], clusterDomain: new.local, staticPodPath: /srv/pods, rotateCertificates: false, maxPods: 50,
  authentication: {x509: {clientCAFile: /srv/ca.crt}}}`
		kubeadms = `{clusterDNS: [10.96.0.10], clusterDomain: old.local, staticPodPath: /etc/kubernetes/manifests, rotateCertificates: true,
  authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}}`
	)
	for _, test := range []struct{ name, live, previous, wanted, want string }{
		{"all leave the file", ours, ours, "", kubeadms},
		{"all stay in the file", ours, ours, ours, ours},
		{"they were never ours", ours, "", "", ours},
		{"none is added", "maxPods: 50", "maxPods: 50", "maxPods: 60", "maxPods: 60"},
		{"kubeadm had left our zero out", "", "rotateCertificates: false", "", "rotateCertificates: true"},
		{
			"only the sibling was ours", "authentication: {anonymous: {enabled: true}, x509: {clientCAFile: /srv/ca.crt}}",
			"authentication: {anonymous: {enabled: true}}", "", "authentication: {x509: {clientCAFile: /srv/ca.crt}}",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			merged := overlay.MergeOver(defaults, document(test.live), document(test.previous), document(test.wanted))
			hosttest.WantEqual(t, overlay.Text(merged), overlay.Text(document(test.want)))
			again := overlay.MergeOver(defaults, merged, document(test.wanted), document(test.wanted))
			hosttest.WantEqual(t, overlay.Text(again), overlay.Text(merged))
		})
	}
}
