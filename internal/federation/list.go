package federation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"installer/internal/kube"
)

const probeLimit = 10 * time.Second

// Listing is a federation and its members as they are now.
type Listing struct {
	Federation string   `json:"federation"`
	Zone       string   `json:"zone"`
	DNSServers []string `json:"dnsServers"`
	Members    []Member `json:"members"`
}

// Member is one cluster, as the federation's account sees it from this machine.
type Member struct {
	Name   string `json:"name"`
	Server string `json:"server"`
	// Version is the one recorded at the join if the member does not answer.
	Version    string `json:"version"`
	Healthy    bool   `json:"healthy"`
	Problem    string `json:"problem,omitempty"`
	Nodes      int    `json:"nodes"`
	ReadyNodes int    `json:"readyNodes"`
}

// List asks every member of a federation for its version and health.
func List(ctx context.Context, access Access, federationContext string) (*Listing, error) {
	g, r, err := access.openRegistry(ctx, federationContext)
	if err != nil {
		return nil, err
	}
	profiles, err := g.members(ctx)
	if err != nil {
		return nil, err
	}
	listing := &Listing{Federation: r.name, Zone: r.zone, DNSServers: r.servers, Members: make([]Member, len(profiles))}
	var probes sync.WaitGroup
	for i, p := range profiles {
		member := &listing.Members[i]
		*member = Member{Name: p.Name, Server: p.cluster().Server, Version: p.Status.Version.Kubernetes}
		probes.Go(func() {
			cluster, err := access.asFederation(ctx, g, owner{r.name, p.Name}, p)
			if err == nil {
				err = member.probe(ctx, cluster)
			}
			if member.Healthy = err == nil; err != nil {
				member.Problem = err.Error()
			}
		})
	}
	probes.Wait()
	return listing, nil
}

// asFederation connects to a member with the account that it gave the federation.
func (a Access) asFederation(ctx context.Context, g registry, o owner, p profile) (*api, error) {
	tokens, err := g.tokens(ctx, o)
	if err != nil {
		return nil, err
	}
	cluster := p.cluster()
	if len(tokens) == 0 || cluster.Server == "" {
		return nil, errors.New("its join or unjoin is unfinished; run it again")
	}
	return a.connect(p.Name, &rest.Config{
		Host: cluster.Server, BearerToken: string(tokens[0].Data[corev1.ServiceAccountTokenKey]), Timeout: probeLimit,
		TLSClientConfig: rest.TLSClientConfig{
			CAData: cluster.CertificateAuthorityData, ServerName: cluster.TLSServerName, Insecure: cluster.InsecureSkipTLSVerify,
		},
	})
}

func (m *Member) probe(ctx context.Context, cluster *api) error {
	nodes, err := list[corev1.Node](ctx, cluster.core("Node", "", ""), nil)
	if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
		return errors.New("it refuses the federation's account; join it again")
	} else if err != nil {
		return errors.Unwrap(err)
	}
	m.Nodes = len(nodes)
	for _, node := range nodes {
		if kube.Ready(&node) {
			m.ReadyNodes++
		}
	}
	version, err := cluster.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	m.Version = version.GitVersion
	var code int
	if err := cluster.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).StatusCode(&code).Error(); code == 0 {
		return err
	} else if err != nil {
		return fmt.Errorf("its API server answers /readyz with status %d", code)
	}
	if m.ReadyNodes < m.Nodes {
		return errors.New("not every node is Ready")
	}
	return nil
}

// WriteText prints the listing as a table.
func (l *Listing) WriteText(w io.Writer) error {
	if len(l.Members) == 0 {
		_, err := fmt.Fprintf(w, "%s has no members.\n", l.Federation)
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tDNS NAME\tSERVER\tVERSION\tNODES\tHEALTH")
	for _, m := range l.Members {
		health, nodes := "healthy", "-"
		if !m.Healthy {
			health = "unhealthy: " + m.Problem
		}
		if m.Nodes > 0 {
			nodes = fmt.Sprintf("%d/%d", m.ReadyNodes, m.Nodes)
		}
		fmt.Fprintf(table, "%s\t%[1]s.%s\t%s\t%s\t%s\t%s\n",
			m.Name, l.Zone, cmp.Or(m.Server, "-"), cmp.Or(m.Version, "-"), nodes, health)
	}
	return table.Flush()
}
