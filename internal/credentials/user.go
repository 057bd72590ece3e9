package credentials

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"installer/internal/catalog"
	"installer/internal/component/certs"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
)

// Named returns the Login of a user with a new client certificate, or refuses names that carry rights of their own.
func Named(name string, groups []string, ttl time.Duration) (Login, error) {
	if err := checkName("--user", name); err != nil {
		return nil, err
	}
	if slices.Contains([]string{"kubernetes-admin", "kubernetes-super-admin", "kube-apiserver-kubelet-client"}, name) {
		return nil, diag.Refuse("--user: %s is one of kubeadm's own identities; choose another name", name)
	}
	flags := []string{"--client-name=" + name, "--validity-period=" + ttl.String()}
	for _, group := range groups {
		if err := checkName("--group", group); err != nil {
			return nil, err
		} else if strings.ContainsAny(group, `,"`) { // kubeadm reads the flag as CSV
			return nil, diag.Refuse("--group: %q holds a comma or a quote; repeat --group for each group", group)
		}
		flags = append(flags, "--org="+group)
	}
	return func(ctx context.Context, h *host.Host, clusterName string) ([]kubeconfig.User, error) {
		if err := checkCA(ctx, h, ttl); err != nil {
			return nil, err
		}
		text, err := sign(ctx, h, flags)
		if err != nil {
			return nil, err
		}
		user, expires, err := certificateUser(name+"@"+clusterName, text)
		if err != nil {
			return nil, fmt.Errorf("kubeadm printed no kubeconfig: %w", err)
		}
		engine.Notice(ctx, "the certificate of %s expires at %s, and only `installer rotate ca` revokes it before then",
			name, expires.UTC().Format(time.RFC3339))
		return []kubeconfig.User{user}, nil
	}, nil
}

func checkName(flag, name string) error {
	switch {
	case name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl):
		return diag.Refuse("%s: %q is not a name", flag, name)
	case name == "system:masters":
		return diag.Refuse("%s: system:masters bypasses RBAC, so its rights could never be taken away; "+
			"for an administrator, use --group kubeadm:cluster-admins", flag)
	case strings.HasPrefix(name, "system:"):
		return diag.Refuse("%s: %s is refused, since Kubernetes keeps the prefix system: for its own components", flag, name)
	}
	return nil
}

func checkCA(ctx context.Context, h *host.Host, ttl time.Duration) error {
	stored, err := certs.Read(ctx, h)
	if err != nil {
		return err
	}
	switch ca, _ := certs.Find(stored, "ca"); {
	case ca.Certificate == nil:
		return errors.New(layout.CA + " is missing or unreadable")
	case ca.Keyless:
		return errors.New("there is no key beside " + layout.CA + "; an external CA must issue the certificate itself")
	case time.Until(ca.Certificate.NotAfter) < ttl:
		return diag.Refuse("--ttl: the certificate would outlive the cluster's CA, which expires at %s",
			ca.Certificate.NotAfter.UTC().Format(time.RFC3339))
	}
	return nil
}

// sign has the host's kubeadm issue the certificate, so that the CA's key stays there. Its configuration holds only
// kubeadm's own version, which suits it even in the middle of an upgrade.
func sign(ctx context.Context, h *host.Host, flags []string) (string, error) {
	output, err := h.Query(ctx, remote.Command(h.Path(layout.Kubeadm), "version", "--output", "short"))
	if err != nil {
		return "", err
	}
	version, _, err := catalog.ParseVersion(strings.TrimSpace(output))
	if err != nil {
		return "", err
	}
	config := kubeadmconfig.Cluster{
		API: catalog.Of(version.Minor).KubeadmAPI, Document: overlay.Document{"kubernetesVersion": version.String()},
	}
	args := []string{h.Path(layout.Kubeadm), "kubeconfig", "user", "--config", "/dev/stdin"}
	cmd := remote.Command(append(args, flags...)...)
	cmd.Stdin = []byte(kubeadmconfig.Phase(config, h.Node))
	return h.Query(ctx, cmd)
}
