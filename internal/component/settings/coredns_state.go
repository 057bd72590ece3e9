package settings

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"installer/internal/inventory"
	"installer/internal/overlay"
)

const corefileKey, hostsKey = "Corefile", "Hosts"

// markedBlock is a part of the Corefile that another program keeps.
var markedBlock = regexp.MustCompile(`(?ms)^# BEGIN [^\n]*\n.*?^# END [^\n]*\n?`)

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
	ours := overlay.Document{}
	overlay.Set(ours, fmt.Sprintf("%x", sha256.Sum256([]byte(jsonText(atStart)))), "spec", "template", "metadata", "annotations", "installer/files")
	overlay.Set(ours, []any{overlay.Document{"name": "config-volume", "configMap": overlay.Document{"name": dnsName, "items": items}}}, "spec", "template", "spec", "volumes")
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

// over returns the ConfigMap's data with this state's files in place of those that were ours. Marked blocks and other keys stay.
func (s dnsState) over(live map[string]string, ours []string) map[string]string {
	files := maps.Clone(live)
	for _, name := range ours {
		delete(files, name)
	}
	maps.Copy(files, s.Files)
	corefile := live[corefileKey]
	if strings.TrimSpace(markedBlock.ReplaceAllString(corefile, "")) != strings.TrimSpace(s.Files[corefileKey]) {
		blocks := markedBlock.FindAllString(corefile, -1)
		corefile = strings.TrimRight(s.Files[corefileKey], "\n") + "\n" + strings.Join(blocks, "")
	}
	files[corefileKey] = corefile
	return files
}

func specText(deployment *appsv1.Deployment) string { return overlay.Text(deployment.Spec) }

func jsonText(value any) string {
	text, _ := json.Marshal(value) // documents and API objects always have a JSON form
	return string(text)
}
