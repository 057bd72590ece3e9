package settings

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/corefile"
	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/overlay"
)

const corefileKey, hostsKey = "Corefile", "Hosts"

// dnsState is one configuration of CoreDNS.
type dnsState struct {
	Files   map[string]string
	Patches []string // strategic, for the Deployment
}

func wantedDNS(inv *inventory.Cluster) dnsState {
	section := inv.Services.CoreDNS
	files := map[string]string{}
	var items []any
	for _, name := range slices.Sorted(maps.Keys(section.ConfigMap)) {
		files[name], _ = section.ConfigMap[name].(string)
		items = append(items, overlay.Document{"key": name, "path": name})
	}
	files[corefileKey] = section.Corefile
	if section.AddGeneratedHosts {
		files[hostsKey] = strings.TrimRight(files[hostsKey], "\n") + "\n" + generatedHosts(inv)
	}

	// New pods prove that CoreDNS starts with the files. Hosts it reads again by itself, so a new node restarts nothing.
	atStart := maps.Clone(files)
	delete(atStart, hostsKey)
	ours := object.Object{}
	ours.AnnotatePods("installer/files", fmt.Sprintf("%x", sha256.Sum256(object.Encode(atStart))))
	volume := overlay.Document{"name": "config-volume", "configMap": overlay.Document{"name": dnsName, "items": items}}
	ours.Set([]any{volume}, "spec", "template", "spec", "volumes")
	state := dnsState{Files: files, Patches: []string{jsonText(ours)}}
	if len(section.Deployment) > 0 {
		state.Patches = append(state.Patches, jsonText(section.Deployment))
	}
	return state
}

func generatedHosts(inv *inventory.Cluster) string {
	var lines strings.Builder
	fmt.Fprintln(&lines, inv.ControlPlain.Internal, inv.Name, "control-plain")
	for _, node := range inv.Nodes {
		fmt.Fprintln(&lines, node.InternalAddress, node.Name+"."+inv.Name, node.Name)
		if address, err := netip.ParseAddr(node.Address); err == nil {
			fmt.Fprintln(&lines, address, node.Name+"-external."+inv.Name, node.Name+"-external")
		}
	}
	return lines.String()
}

// zones returns what the state's server blocks answer for.
func (s dnsState) zones() []string {
	entries, _ := corefile.TopLevel(s.Files[corefileKey]) // a Corefile that cannot be read answers for nothing
	var zones []string
	for _, entry := range entries {
		zones = union(zones, entry.Zones())
	}
	return zones
}

// over returns the ConfigMap's data with this state in place of the files and server blocks recorded as ours.
// Blocks are told apart by their zones, since kubeadm's migration drops comments.
func (s dnsState) over(live map[string]string, record dnsRecord) map[string]string {
	files := maps.Clone(live)
	for _, name := range record.Files {
		delete(files, name)
	}
	maps.Copy(files, s.Files)
	before, _, after := cutBlocks(live[corefileKey], slices.Concat(s.zones(), record.Healthy.zones(), record.Zones))
	files[corefileKey] = before + s.Files[corefileKey] + after
	return files
}

// displaced returns what this state would replace in the ConfigMap's data.
func (s dnsState) displaced(live map[string]string) dnsState {
	files := maps.Clone(live)
	maps.DeleteFunc(files, func(name, _ string) bool { _, replaced := s.Files[name]; return !replaced })
	_, files[corefileKey], _ = cutBlocks(live[corefileKey], s.zones())
	return dnsState{Files: files}
}

// cutBlocks takes the server blocks for some zones out of a Corefile, and returns the rest as it lies before and after
// the first of them. Of a file whose braces do not match, nothing is left.
func cutBlocks(text string, zones []string) (before, blocks, after string) {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	entries, err := corefile.TopLevel(text)
	if err != nil {
		return "", text, ""
	}
	entries = slices.DeleteFunc(entries, func(e corefile.Entry) bool { return !slices.ContainsFunc(zones, e.Serves) })
	for number, line := range strings.SplitAfter(text, "\n") {
		switch {
		case slices.ContainsFunc(entries, func(e corefile.Entry) bool { return e.First <= number && number <= e.Last }):
			blocks += line
		case blocks == "":
			before += line
		default:
			after += line
		}
	}
	return before, blocks, after
}

func jsonText(value any) string { return string(object.Encode(value)) }
