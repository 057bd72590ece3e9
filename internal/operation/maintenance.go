package operation

import (
	"context"
	"fmt"
	"slices"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/resource"
)

// maintenancePath is on the control planes, since the hosts that it names may be off.
const maintenancePath = layout.State + "/maintenance.json"

type maintenance struct {
	Copy
	Hosts []string `json:"hosts"`
}

// ReadMaintenance names the hosts that are held out of service.
func ReadMaintenance(ctx context.Context, c *cluster.Cluster) ([]string, error) {
	record, err := readNewest[maintenance](ctx, c, maintenancePath)
	return record.Hosts, err
}

// RecordMaintenance keeps a host in the record of maintenance, or out of it.
func RecordMaintenance(c *cluster.Cluster, name string, held bool) engine.Action {
	due := func(ctx context.Context) (bool, error) {
		names, err := ReadMaintenance(ctx, c)
		return slices.Contains(names, name) != held, err
	}
	change := engine.Change{Op: engine.Delete, Kind: "maintenance", Name: name, Summary: "end"}
	if held {
		change.Op, change.Summary = engine.Add, "start"
	}
	return resource.When(due, change, func(ctx context.Context) error {
		return update(ctx, c, maintenancePath, func(record *maintenance) {
			record.Hosts = slices.DeleteFunc(record.Hosts, func(other string) bool { return other == name })
			if held {
				record.Hosts = append(record.Hosts, name)
			}
		})
	})
}

// ExcuseMaintenance has a run pass over the hosts in maintenance. It refuses if no other control plane answers, since
// the cluster would then look as if it did not exist.
func ExcuseMaintenance(ctx context.Context, c *cluster.Cluster, names []string) error {
	inService := func(h *host.Host) bool { return !slices.Contains(names, h.Name) }
	if held := c.ControlPlanes(); len(held) > 0 && !slices.ContainsFunc(held, inService) {
		return diag.Refuse("the only control plane that answers, %s, is in maintenance; "+
			"bring another back, or run `installer maintenance end %[1]s`", held[0].Name)
	}
	for _, node := range c.Inventory.Nodes {
		if slices.Contains(names, node.Name) {
			excuse(ctx, c, node.Name, fmt.Errorf("is in maintenance until `installer maintenance end %s`", node.Name))
		}
	}
	return nil
}
