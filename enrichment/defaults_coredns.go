package enrichment

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

//go:embed coredns.yaml
var defaultServerBlock []byte

func (e *enricher) fillCoreDNS() {
	section := e.service("coredns")
	if !section.Is(doc.Map) {
		return
	}
	networking := e.service("kubeadm", "networking")
	name, domain := e.text(e.root.Get("cluster_name")), e.text(networking.Get("dnsDomain"))
	address := e.address(e.root.Get("control_plain", "internal"))
	subnets := e.text(networking.Get("podSubnet")) + e.text(networking.Get("serviceSubnet"))
	onlyV4 := !address.Is6() && !strings.Contains(subnets, ":")
	record, hosts := "A", "127.0.0.1 localhost localhost.localdomain\n"
	if address.Is6() {
		record = "AAAA"
	}
	if !onlyV4 {
		hosts += "::1 localhost localhost.localdomain\n"
	}
	values := strings.NewReplacer(
		"DOMAIN", domain, "CLUSTER", name, "PATTERN", regexp.QuoteMeta(name), "RECORD", record, "ADDRESS", address.String(),
		"ONLYV4", strconv.FormatBool(onlyV4),
		"WILDCARD", strconv.FormatBool(!strings.HasSuffix("."+domain, "."+name)), // it would answer for every Service
	)
	block, _ := doc.Parse(defaultServerBlock)
	block.Walk(func(n *doc.Node) { n.Text = values.Replace(n.Text) })
	section.Fill("configmap", map[string]any{"Corefile": map[string]any{".:53": block}, "Hosts": hosts}, "default")

	if len(e.withRole(inventory.Worker)) > 0 {
		patch := overlay.Document{}
		overlay.Set(patch, "worker", "spec", "template", "spec", "nodeSelector", "node-role.kubernetes.io/worker")
		section.Fill("deployment", patch, "default")
	}
}
