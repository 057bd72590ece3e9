// Package credentials builds kubeconfigs from what the control planes hold. It changes nothing, and works with no API.
package credentials

import (
	"context"
	"errors"
	"fmt"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/preflight"
)

// Login is a kind of kubeconfig. It gets the users from one control plane.
type Login func(ctx context.Context, h *host.Host, clusterName string) ([]kubeconfig.User, error)

// Kubeconfig logs in to the control planes, and returns a kubeconfig from the first that can give one.
func Kubeconfig(ctx context.Context, source cluster.Source, login Login) ([]byte, error) {
	c, err := openControlPlanes(ctx, source)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, h := range c.ControlPlanes() {
		users, err := login(ctx, h, c.Inventory.Name)
		var ca []byte
		if err == nil {
			ca, err = readCA(ctx, h)
		}
		if err == nil {
			return kubeconfig.Render(c.Inventory.Name, server(ctx, c), ca, users)
		} else if diag.IsRefusal(err) {
			return nil, err
		}
		failures = append(failures, fmt.Errorf("%s: %w", h.Name, err))
	}
	return nil, errors.Join(failures...)
}

// openControlPlanes leaves in ControlPlanes only those with the cluster's name and CA, and at least one.
func openControlPlanes(ctx context.Context, source cluster.Source) (*cluster.Cluster, error) {
	c, err := cluster.Open(ctx, source.Only(func(node inventory.Node) bool { return node.Is(inventory.ControlPlane) }))
	if err != nil {
		return nil, err
	}
	return c, preflight.KeepOwnControlPlanes(ctx, c)
}

func readCA(ctx context.Context, h *host.Host) ([]byte, error) {
	text, err := h.ReadFile(ctx, layout.CA)
	ca := pki.Certificates(text)
	if err == nil && ca == nil {
		err = errors.New(layout.CA + " is missing or unreadable")
	}
	return ca, err
}

// server prefers the cluster's own record of its endpoint, which an adopted cluster's inventory need not repeat.
func server(ctx context.Context, c *cluster.Cluster) string {
	reading, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	live, err := c.ReadLive(reading)
	if err != nil {
		engine.Warn(ctx, "the server's address is taken from the inventory, since the API did not tell it: %v", err)
		return endpoint.Public(c, kubeadmconfig.FromInventory(c.Inventory))
	}
	return endpoint.Public(c, live.Cluster)
}

// Admin is the Login of the cluster's administrator, as in admin.conf.
func Admin(ctx context.Context, h *host.Host, clusterName string) ([]kubeconfig.User, error) {
	text, err := h.ReadFile(ctx, layout.AdminConf)
	if err != nil {
		return nil, err
	}
	user, expires, err := certificateUser(clusterName, text)
	if err == nil && expires.Before(time.Now()) {
		err = fmt.Errorf("admin.conf expired on %s; run `installer certs renew`", expires.Format(time.DateOnly))
	}
	return []kubeconfig.User{user}, err
}

// certificateUser takes the client certificate out of a kubeconfig that kubeadm wrote.
func certificateUser(name, text string) (user kubeconfig.User, expires time.Time, err error) {
	found, err := kubeconfig.Extract([]byte(text))
	if err != nil {
		return user, expires, err
	}
	certificate, err := pki.Parse(found.Certificate)
	if err != nil {
		return user, expires, fmt.Errorf("reading the client certificate: %w", err)
	}
	user.Name, user.ClientCertificateData, user.ClientKeyData = name, found.Certificate, found.Key
	return user, certificate.NotAfter, nil
}
