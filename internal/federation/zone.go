package federation

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"installer/internal/engine"
	"installer/internal/kube/object"
)

const (
	zonePort     = 5353
	zoneDir      = "/etc/federation/zone"
	providerDir  = "/etc/federation/provider"
	providerFile = "provider.conf"
	// zoneKey holds a digest of the zone's files. A new pod reads them in seconds, a running one only after a minute.
	zoneKey = "installer/zone"
)

// zone is a federation's DNS server, in the host cluster.
type zone struct {
	record
	files, server ref
}

func (r record) zoneIn(host *api) zone {
	return zone{r, host.core("ConfigMap", r.namespace, r.name+dnsSuffix), host.deployment(r.namespace, r.name+dnsSuffix)}
}

// render returns the server's Corefile and zone file.
func (z zone) render(members []profile, serial int) map[string]string {
	records := fmt.Sprintf("; serial %d\n$ORIGIN %s.\n$TTL 30\n@ SOA @ hostmaster %[1]d 3600 600 86400 5\n",
		serial, z.zone)
	var names, targets []string
	for _, member := range slices.SortedFunc(slices.Values(members), byName) {
		host := member.host()
		if host == "" {
			continue
		}
		names = append(names, fmt.Sprintf("%s.%s:%d", member.Name, z.zone, zonePort))
		switch ip, err := netip.ParseAddr(host); {
		case err != nil:
			records += fmt.Sprintf("%s CNAME %s.\n", member.Name, host)
			if !within(host, z.zone) {
				targets = append(targets, fmt.Sprintf("%s:%d", host, zonePort))
			}
		case ip.Is4():
			records += fmt.Sprintf("%s A %s\n", member.Name, ip)
		default:
			records += fmt.Sprintf("%s AAAA %s\n", member.Name, ip)
		}
	}

	file := fmt.Sprintf("file %s/zone %s", zoneDir, z.zone)
	corefile := serverBlock([]string{fmt.Sprintf(".:%d", zonePort)}, "ready", "health {", "    lameduck 5s", "}") +
		serverBlock([]string{fmt.Sprintf("%s:%d", z.zone, zonePort)}, "import "+providerDir+"/"+providerFile, file) +
		// Members do not follow a CNAME, so this server does. It resolves those names and no others.
		serverBlock(slices.Compact(slices.Sorted(slices.Values(targets))), "errors", "forward . /etc/resolv.conf")
	if cloudPlugin(z.provider) != "" { // it comes before the file, and would deny the members' names
		corefile += serverBlock(names, file)
	}
	return map[string]string{"Corefile": corefile, "zone": records}
}

func serverBlock(keys []string, lines ...string) string {
	if len(keys) == 0 {
		return ""
	}
	return strings.Join(keys, " ") + " {\n    " + strings.Join(lines, "\n    ") + "\n}\n"
}

// write keeps the zone's files in step with the registry. The members are read after the files, so that of two
// runs at once the one with the older list meets a conflict.
func (z zone) write(members func(context.Context) ([]profile, error)) engine.Action {
	return z.files.Edit(func(ctx context.Context, live object.Object) (object.Object, error) {
		if live == nil {
			live = blank(z.files)
			owner{federation: z.name}.mark(live.Meta())
		}
		listed, err := members(ctx)
		if err != nil {
			return nil, err
		}
		data, _, _ := unstructured.NestedStringMap(live, "data")
		var serial int
		_, _ = fmt.Sscanf(data["zone"], "; serial %d", &serial) // a new zone has none
		if digest(data) == digest(z.render(listed, serial)) {
			return live, nil
		}
		return live, unstructured.SetNestedStringMap(live, z.render(listed, serial+1), "data")
	})
}

// publish writes the zone and waits until it is served.
func (z zone) publish(members func(context.Context) ([]profile, error), timeout time.Duration) engine.Action {
	reload := z.server.Edit(func(ctx context.Context, live object.Object) (object.Object, error) {
		files, err := need[corev1.ConfigMap](ctx, z.files)
		if err != nil {
			return nil, err
		}
		return live.AnnotatePods(zoneKey, digest(files.Data)), nil
	})
	return engine.Sequence{z.write(members), reload, rolledOut(z.server, timeout)}
}
