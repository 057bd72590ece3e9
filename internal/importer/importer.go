// Package importer writes the cluster.yaml of a running kubeadm cluster. It changes nothing on any host.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/history"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

// Connect logs in to a node.
type Connect = func(context.Context, inventory.Node) (remote.Conn, error)

// Result is an imported cluster.
type Result struct {
	// File is the cluster.yaml.
	File string `json:"file"`
	// ToDo lists what must be done before the file can be used, and LeftAlone what it does not manage.
	// The file has both as comments.
	ToDo      []string `json:"toDo"`
	LeftAlone []string `json:"leftAlone"`
	// Warnings are those of loading the file.
	Warnings []string `json:"warnings"`
}

// source is a cluster, and the ways to its hosts.
type source struct {
	logins *Logins
	dial   func([]inventory.Gateway) Connect
	// first is the control plane that the user has named.
	first *host.Host
	live  *cluster.Live
	runs  []history.Run
}

// Import reads the cluster of the control plane that the logins start from. dial returns a way to log in through
// some gateways, and its caller closes the connections.
func Import(ctx context.Context, logins *Logins, dial func([]inventory.Gateway) Connect) (*Result, error) {
	connect := dial(logins.gateways)
	c := &cluster.Cluster{Source: cluster.Source{Inventory: &inventory.Cluster{}, Connect: connect}}
	first, err := c.Visit(ctx, logins.first)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", logins.first.Name, err)
	}
	if first.InternalAddress, err = apiAddress(ctx, first); err != nil {
		return nil, err
	}
	c.UseLast(first)
	live, err := c.ReadLive(ctx)
	if err != nil {
		return nil, err
	}
	past, err := history.Read(ctx, c)
	if err != nil {
		return nil, err
	}
	s := source{logins, dial, first, live, past.Runs}
	stored, err := first.ReadFile(ctx, layout.Inventory)
	if err != nil {
		return nil, err
	} else if stored != "" {
		return s.fromStored(ctx, stored)
	}
	seen, err := s.survey(ctx, connect)
	if err != nil {
		return nil, err
	}
	return seen.describe()
}

// apiAddress returns where a control plane's own API server listens.
func apiAddress(ctx context.Context, h *host.Host) (netip.Addr, error) {
	manifests, err := controlplane.Live(ctx, h)
	if err != nil {
		return netip.Addr{}, err
	}
	server, usual := manifests[controlplane.APIServer], strconv.Itoa(kubeadmconfig.APIPort)
	address, err := netip.ParseAddr(server.Flag("advertise-address"))
	switch port := cmp.Or(server.Flag("secure-port"), usual); {
	case server == "" || !h.Facts.State.AdminConf:
		return address, diag.Refuse("%s is not a control plane of a kubeadm cluster, which has %s and "+
			"%s/kube-apiserver.yaml; name one that is", h.Name, layout.AdminConf, layout.Manifests)
	case port != usual:
		return address, diag.Refuse("the API server on %s listens on port %s, and the installer manages only those on %s",
			h.Name, port, usual)
	case err != nil:
		return address, diag.Refuse("the API server's manifest on %s has no address in --advertise-address", h.Name)
	}
	return address, nil
}

// open logs in to nodes, all at once.
func open(ctx context.Context, connect Connect, nodes []inventory.Node) (*cluster.Cluster, error) {
	return cluster.Open(ctx, cluster.Source{Inventory: &inventory.Cluster{Nodes: nodes}, Connect: connect})
}

// tolerant makes an unknown host key an absence like any other, for hosts that an import can do without.
func tolerant(connect Connect) Connect {
	return func(ctx context.Context, node inventory.Node) (remote.Conn, error) {
		conn, err := connect(ctx, node)
		if err != nil {
			return nil, errors.New(err.Error())
		}
		return conn, nil
	}
}
