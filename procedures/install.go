package procedures

import (
	"context"
	"sync"
	"sync/atomic"

	"installer/internal/cluster"
	"installer/internal/component/plugins"
	"installer/internal/component/userfiles"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/report"
)

// Install takes bare hosts to a working cluster, or finishes what is missing of one. On a running cluster it only adds.
func Install(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*Procedure, error) {
	p := &convergence{Cluster: c, installing: true, kubeconfig: kubeconfig}
	procedure, err := converge(ctx, p)
	if err == nil {
		procedure.Access = report.NewAccess("https://"+publicEndpoint(p.Inventory, p.config), kubeconfig, p.Inventory.Name)
	}
	return procedure, err
}

// Apply makes a running cluster match the inventory. With no kubeconfig path, as for a plan, none is written.
func Apply(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*Procedure, error) {
	return converge(ctx, &convergence{Cluster: c, kubeconfig: kubeconfig})
}

// convergence is the one procedure behind install, plan and apply.
type convergence struct {
	*cluster.Cluster
	engine.Graph
	installing bool
	kubeconfig string
	restoring  *restoration // set if the cluster is founded from a backup

	// Set by survey.
	live    *cluster.Live // nil if there is no cluster yet, or its API is down
	cutOff  bool          // the API answers, and has none of the cluster's objects
	config  kubeadmconfig.Cluster
	applied kubeadmconfig.Cluster // as the cluster has it
	founder *host.Host            // runs kubeadm init; nil if the cluster exists
	strays  []inventory.Node      // in the cluster and not in the inventory
	limits  cluster.Limits
	plugins *plugins.Set // nil for a restore, and with the API down

	headStart   headStart
	held        atomic.Bool    // install has left a difference to apply
	heldNames   sync.Map       // what install has warned of, on any host
	emptying    []*engine.Step // may take a member out of service before its settings change
	invitations invitations
	peers       peers
	ownFiles    *userfiles.Set
}

func converge(ctx context.Context, p *convergence) (*Procedure, error) {
	if err := p.survey(ctx); err != nil {
		return nil, err
	}
	var err error
	if p.plugins, err = p.surveyPlugins(ctx); err != nil {
		return nil, err
	}
	return p.build(ctx), nil
}

func (p *convergence) build(ctx context.Context) *Procedure {
	p.ownFiles = userfiles.New(p.Inventory)

	// Every host is prepared on its own; nothing waits for all of them.
	p.headStart = p.newHeadStart()
	trials := p.newHostTrials()
	prepared := map[*host.Host]*engine.Step{}
	var balancers, newcomers, members, joins, networks []*engine.Step
	for _, h := range p.Hosts {
		system, packages := p.prepareSystem(h)
		files, policies := p.placeFiles(h, packages), p.placePolicies(h, packages)
		trials.opens(h, packages)
		balancers = append(balancers, p.balance(h, system, files, p.beforeBalancer(trials, h)))
		if h.InKubernetes() {
			prepared[h] = p.Barrier("prepared "+h.Name, p.importImages(h, p.prepareNode(h, system, packages)), files, policies)
		}
		if !h.Facts.State.Member() {
			newcomers = append(newcomers, prepared[h])
		}
	}
	endpoint := p.tryVIP(trials, p.awaitVIPs(balancers))
	for _, step := range p.emptying { // the balancers are what keeps clients off a node that is out of service
		step.Needs = append(step.Needs, endpoint)
	}

	// Then there is a cluster: a new one, or the old one with the inventory's settings, stored only once they have proved healthy.
	inCluster := map[*host.Host]*engine.Step{}
	if p.restoring != nil {
		inCluster[p.founder] = p.restoring.found(prepared, endpoint)
		members = append(members, inCluster[p.founder])
	} else if p.founder != nil {
		inCluster[p.founder] = p.Add("init", p.founder.Name, p.initialise(p.founder), prepared[p.founder], endpoint)
		members = append(members, inCluster[p.founder])
	}
	calm := p.Barrier("newcomers prepared").Following(newcomers...) // restarts wait until the downloads are over
	for _, h := range p.membersInRepairOrder(ctx) {
		inCluster[h] = p.reconfigure(h, prepared[h], endpoint, calm)
		members = append(members, inCluster[h])
	}
	settings := p.storeSettings(members)
	p.removeFiles(settings)
	p.tryLateBalancers(trials, settings)

	// The other nodes join, and each gets its network at once and its routes to later nodes at the end.
	for _, h := range p.Nodes() {
		if inCluster[h] == nil {
			inCluster[h] = p.join(h, prepared[h], settings, p.tryNewcomer(trials, h, settings))
			joins = append(joins, inCluster[h])
		}
	}
	joined := p.Barrier("joined").Following(joins...)
	p.Add("revoke join tokens", "", p.revokeTokens(), settings, joined)
	for _, h := range p.Nodes() {
		reachable := inCluster[h]
		if p.live == nil { // the API is there only once the control planes are
			reachable = p.Barrier("API for "+h.Name, inCluster[h], settings)
		}
		p.labelAndTaint(h, reachable, joined)
		p.Add("kubelet health", h.Name, p.awaitKubelet(h), reachable)
		if h.Is(inventory.ControlPlane) {
			p.Add("copy of the settings", h.Name, p.copyConfig(h), inCluster[h], settings)
		}
		networks = append(networks, p.connect(h, reachable, joined))
	}

	p.bringIntoService(p.plugins, networks, p.addons(settings))
	p.grantAccess(settings)
	p.writeKubeconfig(settings)
	p.reportAbsent(ctx)
	p.restrictInstall()
	return &Procedure{Graph: &p.Graph, strict: p.live != nil}
}
