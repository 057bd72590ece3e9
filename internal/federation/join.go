package federation

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/overlay"
	"installer/internal/resource"
)

// Join returns the steps that make a cluster a member.
func Join(ctx context.Context, options MemberOptions) (*engine.Graph, error) {
	m, err := options.openFederation(ctx)
	if err != nil {
		return nil, err
	}
	if err := m.openMember(ctx); err != nil {
		return nil, err
	}
	status, err := m.status()
	if err != nil {
		return nil, err
	}
	if err := m.checkDNS(ctx); err != nil {
		return nil, err
	}
	m.warnOfUselessRecord(ctx, profile{Status: status}.host())

	g, member := &engine.Graph{}, m.cluster.Name
	namespace := m.namespace(m.cluster, m.record.namespace, m.Timeout)
	account := g.Add("account", member, engine.Sequence{namespace, m.openAccount()})
	registered := g.Add("register", m.registry.Name, engine.Sequence{
		m.ensure(m.registry.core("Secret", DefaultNamespace, cmp.Or(m.SecretName, m.Name)), m.token),
		m.ensure(m.registry.profileRef(m.Name), just(m.profile())),
		m.writeStatus(status),
	}, account)
	g.Add("zone", m.zone.files.Client.Name, m.zone.publish(m.membersWith(status), m.Timeout), registered)
	// The block comes first, while the entry still names the zone by which an earlier block is found.
	g.Add("member DNS", member, engine.Sequence{m.withRestart(m.addBlock()), m.kubeDNS().Edit(m.addEntry)}, registered)
	return g, nil
}

func (m *membership) checkDNS(ctx context.Context) error {
	if live, err := m.coreDNS().Get(ctx); err != nil {
		return err
	} else if live == nil {
		engine.Warn(ctx, "%s has no ConfigMap %s; its pods resolve %s only once you forward that zone to %s",
			m.cluster.Name, m.coreDNS().Path(), m.record.zone, strings.Join(m.record.servers, ", "))
	}
	_, err := m.addBlock().Check(ctx)
	return err
}

// warnOfUselessRecord looks at where the member's name will point.
func (m *membership) warnOfUselessRecord(ctx context.Context, host string) {
	name := m.Name + "." + m.record.zone
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		engine.Warn(ctx, "%s will point at %s, which leads no pod to the member; "+
			"join with a context that has its real address", name, host)
	} else if within(host, m.record.zone) {
		engine.Warn(ctx, "%s will point at %s, which members now ask the federation for; "+
			"it resolves only if --dns-provider-config answers it", name, host)
	}
}

func (m *membership) profile() *profile {
	p := &profile{ObjectMeta: metav1.ObjectMeta{
		Name: m.Name, Labels: map[string]string{"x-k8s.io/cluster-manager": manager},
		Annotations: map[string]string{identityKey: m.identity},
	}}
	p.Spec.DisplayName, p.Spec.ClusterManager.Name = m.Name, manager
	return p
}

func (m *membership) status() (profileStatus, error) {
	var status profileStatus
	config := m.cluster.config
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return status, err
	}
	if host := serverHost(server.String()); host == "" || host == m.Name+"."+m.record.zone {
		return status, diag.Refuse("%s.%s cannot point at %s; use a context that has the member's address",
			m.Name, m.record.zone, server.Hostname())
	}
	version, err := m.cluster.Discovery().ServerVersion()
	if err != nil {
		return status, fmt.Errorf("%s: %w", m.cluster.Name, err)
	}
	server.User = nil
	status.Version.Kubernetes = version.GitVersion
	status.AccessProviders = []accessProvider{{Name: manager, Cluster: clientcmdv1.Cluster{
		Server: server.String(), CertificateAuthorityData: config.CAData,
		TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
	}}}
	return status, nil
}

// writeStatus sets our part of the profile's status, and keeps what other tools have put there.
func (m *membership) writeStatus(status profileStatus) engine.Action {
	r := m.registry.profileRef(m.Name)
	change := engine.Change{Op: engine.Modify, Kind: r.Kind, Name: r.Path(), Summary: "record address and version"}
	return resource.When(func(ctx context.Context) (bool, error) {
		live, err := need[profile](ctx, r)
		return err == nil && digest(live.Status) != digest(status), err
	}, change, func(ctx context.Context) error {
		live, err := r.API().Get(ctx, r.Name, metav1.GetOptions{})
		if err != nil {
			return r.Wrap(err)
		}
		ours, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
		if err != nil {
			return err
		}
		for key, value := range ours {
			overlay.Set(live.Object, value, "status", key)
		}
		_, err = r.API().UpdateStatus(ctx, live, metav1.UpdateOptions{})
		return r.Wrap(err)
	})
}

// membersWith lists the members as they are once this one is registered, so that a plan shows the zone's change.
func (m *membership) membersWith(status profileStatus) func(context.Context) ([]profile, error) {
	return func(ctx context.Context) ([]profile, error) {
		others, err := m.otherMembers(ctx)
		return append(others, profile{ObjectMeta: metav1.ObjectMeta{Name: m.Name}, Status: status}), err
	}
}
