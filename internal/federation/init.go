package federation

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"installer/internal/engine"
	"installer/internal/resource"
)

// controlPlane is a federation's API server, etcd and DNS server in the host cluster.
type controlPlane struct {
	settings
	owner
	host          *api
	rbacVersion   string
	nodeAddresses []string
}

// Init returns the steps that start a federation, or bring an existing one in line with the options.
func Init(ctx context.Context, options InitOptions) (*engine.Graph, error) {
	s, err := options.parse()
	if err != nil {
		return nil, err
	}
	p := &controlPlane{settings: s, owner: owner{federation: s.Name}}
	if p.host, err = s.cluster("--host-cluster-context", s.HostContext); err != nil {
		return nil, err
	}
	if err := p.checkKubeconfig(ctx); err != nil {
		return nil, err
	}
	if p.rbacVersion, err = p.host.rbacVersion(); err != nil {
		return nil, err
	}
	if err := errors.Join(p.findImages(ctx), p.checkStorage(ctx), p.findNodeAddresses(ctx)); err != nil {
		return nil, err
	}
	return p.steps(), nil
}

func (p *controlPlane) steps() *engine.Graph {
	g, host, zone := &engine.Graph{}, p.host.Name, p.zoneOf()
	server := p.host.deployment(p.Namespace, p.Name+apiSuffix)

	namespace := g.Add("namespace", host, p.namespace(p.host, p.Namespace, p.Timeout))
	services := g.Add("services", host, engine.Sequence{
		p.ensure(p.serviceRef(apiSuffix), p.apiService()),
		p.ensure(p.serviceRef(dnsSuffix), p.dnsService()),
		resource.Until("the Services' addresses", p.Timeout, p.addressed),
	}, namespace)
	certificates := g.Add("certificates", host, engine.Sequence{
		p.create(p.secretRef(authoritySuffix), p.newAuthority),
		p.ensure(p.secretRef(credentialsSuffix), p.credentials),
	}, services)
	running := g.Add("API server", host, engine.Sequence{
		resource.If(p.Persistent, p.create(p.claimRef(), p.claim())),
		p.ensure(server, p.apiServer),
		rolledOut(server, p.Timeout),
	}, certificates)
	dns := g.Add("DNS server", host, engine.Sequence{
		p.create(zone.files, just(&corev1.ConfigMap{Data: zone.render(nil, 1)})),
		p.ensure(p.secretRef(providerSuffix), just(&corev1.Secret{Data: files{providerFile: p.fragment}})),
		p.ensure(zone.server, p.zoneServer),
	}, services)
	g.Add("operator role", host, p.operatorRole(), namespace)
	g.Add("kubeconfig", "", p.writeKubeconfig(), running)
	reached := g.Add("endpoint", p.Name, resource.Until("the federation's API", p.Timeout, p.answers), running)
	defined := g.Add("member kind", p.Name, p.inRegistry(p.defineMembers), reached)
	registered := g.Add("registry", p.Name, engine.Sequence{
		resource.Until("the ClusterProfile kind", p.Timeout, p.servesMembers),
		p.inRegistry(p.writeRecord),
	}, defined)
	g.Add("zone", host, zone.publish(p.members, p.Timeout), registered, dns)
	return g
}

func (p *controlPlane) serviceRef(suffix string) ref {
	return p.host.core("Service", p.Namespace, p.Name+suffix)
}

func (p *controlPlane) secretRef(suffix string) ref {
	return p.host.core("Secret", p.Namespace, p.Name+suffix)
}

func (p *controlPlane) claimRef() ref {
	return p.host.core("PersistentVolumeClaim", p.Namespace, p.Name+claimSuffix)
}

func (p *controlPlane) zoneOf() zone {
	r := record{name: p.Name, zone: p.Zone, provider: p.Provider, hostContext: p.host.Name, namespace: p.Namespace}
	return r.zoneIn(p.host)
}

func (p *controlPlane) addressed(ctx context.Context) error {
	if _, err := p.endpoint(ctx); err != nil {
		return err
	}
	_, err := p.zoneServers(ctx)
	return err
}

// operatorRole gives a group what join and unjoin need in the host cluster.
func (p *controlPlane) operatorRole() engine.Action {
	name, zone, edit := p.Name+operatorSuffix, []string{p.Name + dnsSuffix}, []string{"get", "update"}
	return p.grant(p.host.Named(p.rbacVersion, "Role", p.Namespace, name),
		rbacv1.Subject{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: "federation:" + p.Name + ":operators"},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: zone, Verbs: edit},
		rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, ResourceNames: zone, Verbs: edit},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}})
}

func (p *controlPlane) members(ctx context.Context) ([]profile, error) {
	g, err := p.registry(ctx)
	if err != nil {
		return nil, err
	}
	return g.members(ctx)
}

// inRegistry is an action in the federation's API, which can be reached only once earlier steps have run.
func (p *controlPlane) inRegistry(build func(context.Context, registry) (engine.Action, error)) engine.Action {
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		g, err := p.registry(ctx)
		if err != nil {
			return nil, err
		}
		return build(ctx, g)
	})
}

func (p *controlPlane) answers(ctx context.Context) error {
	g, err := p.registry(ctx)
	if err == nil {
		_, err = g.recordRef().Get(ctx)
	}
	return err
}

func (p *controlPlane) defineMembers(_ context.Context, g registry) (engine.Action, error) {
	namespace := p.create(g.core("Namespace", "", DefaultNamespace), just(&corev1.Namespace{}))
	return engine.Sequence{namespace, p.ensure(g.definitionRef(), definition)}, nil
}

func (p *controlPlane) servesMembers(ctx context.Context) error {
	_, err := p.members(ctx)
	return err
}

func (p *controlPlane) writeRecord(ctx context.Context, g registry) (_ engine.Action, err error) {
	r := p.zoneOf().record
	if r.servers, err = p.zoneServers(ctx); err != nil {
		return nil, err
	}
	old, err := g.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	return resource.Guarded(func(ctx context.Context, write func(context.Context) error) error {
		if old != nil && (old.zone != r.zone || !slices.Equal(old.servers, r.servers)) {
			engine.Warn(ctx, "the zone or its server's address changes; run `installer federation join` again for each member")
		}
		return write(ctx)
	}, p.ensure(g.recordRef(), just(r.configMap()))), nil
}
