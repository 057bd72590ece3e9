package operation

import (
	"context"
	"slices"

	"installer/internal/cluster"
	"installer/internal/engine"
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
