package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"installer/internal/host"
	"installer/internal/remote"
)

// NoSpace is the alarm under which etcd only reads and deletes.
const NoSpace = "NOSPACE"

// Cluster is the members and their health at one moment.
type Cluster struct {
	Members []Surveyed
	// Strays are the hosts whose etcd runs and is not among the Members.
	Strays []string
}

// Surveyed is a member with what its host said of it.
type Surveyed struct {
	Member
	Host    *host.Host // nil if no reachable host has it
	Healthy bool
	Problem string // why it is not Healthy
	Leader  bool
	Version string // empty if it does not answer
	DBBytes int64
	// InUseBytes is the part of DBBytes that a defragmentation would keep, and QuotaBytes is zero if it is not known.
	InUseBytes, QuotaBytes int64
	// Alarms are those raised in the cluster, such as NoSpace.
	Alarms []string
}

// view is what one host says.
type view struct {
	host    *host.Host
	status  MemberStatus
	members []Member
	err     error // nil if it is healthy
}

// Survey asks every control plane at once. It fails only if none can list the members.
func Survey(ctx context.Context, controlPlanes []*host.Host) (Cluster, error) {
	views := make([]view, len(controlPlanes))
	var group sync.WaitGroup
	for i, h := range controlPlanes {
		group.Go(func() { views[i] = look(ctx, h) })
	}
	group.Wait()
	if ctx.Err() != nil {
		return Cluster{}, context.Cause(ctx)
	}

	members := bestList(views)
	if members == nil {
		failures := []error{errors.New("no control plane can list etcd's members")}
		for _, v := range views {
			failures = append(failures, fmt.Errorf("%s: %w", v.host.Name, v.err))
		}
		return Cluster{}, errors.Join(failures...)
	}
	var cluster Cluster
	for _, member := range members {
		cluster.Members = append(cluster.Members, describe(member, views))
	}
	for _, v := range views {
		if v.status.ID != 0 && !slices.ContainsFunc(members, func(m Member) bool { return m.ID == v.status.ID }) {
			cluster.Strays = append(cluster.Strays, v.host.Name)
		}
	}
	return cluster, nil
}

func look(ctx context.Context, h *host.Host) view {
	v := view{host: h}
	if v.status, v.err = Status(ctx, h); v.err != nil {
		return v
	}
	if v.status.Learner {
		v.err = errors.New("it is a learner that was never promoted")
		return v
	}
	if v.members, v.err = Members(ctx, h); v.err != nil {
		return v
	}
	if len(v.status.Errors) > 0 { // the health check would say the same, after its timeout
		v.err = errors.New(strings.Join(strings.Fields(strings.Join(v.status.Errors, "; ")), " "))
		return v
	}
	v.err = Healthy(ctx, h)
	return v
}

// bestList prefers the list that the most running members are in, so that a host which formed a cluster
// of its own does not speak for the rest, and then that of a healthy member, which cannot be stale.
func bestList(views []view) []Member {
	var best []Member
	bestScore := -1
	for _, v := range views {
		score := 0
		for _, other := range views {
			if other.members != nil && slices.ContainsFunc(v.members, func(m Member) bool { return m.ID == other.status.ID }) {
				score += 2
			}
		}
		if v.err == nil {
			score += 3 // outweighs one removed member that a stale list still has
		}
		if v.members != nil && score > bestScore {
			best, bestScore = v.members, score
		}
	}
	return best
}

func describe(member Member, views []view) Surveyed {
	s := Surveyed{Member: member}
	i := slices.IndexFunc(views, func(v view) bool { return v.status.ID == member.ID })
	if i < 0 {
		i = slices.IndexFunc(views, func(v view) bool { return member.IsAt(v.host.InternalAddress) })
	}
	if i < 0 || errors.Is(views[i].err, remote.ErrUnreachable) {
		s.Problem = "no reachable control plane has it"
		return s
	}
	v := views[i]
	s.Host = v.host
	switch {
	case v.status.ID != 0 && v.status.ID != member.ID:
		s.Problem = "its host runs another member"
		return s
	case v.err != nil:
		s.Problem = v.err.Error()
	default:
		s.Healthy = true
	}
	s.take(v.status)
	return s
}

func (s *Surveyed) take(status MemberStatus) {
	s.Leader, s.Version, s.Alarms = status.Leader == status.ID && status.ID != 0, status.Version, status.Alarms
	s.DBBytes, s.InUseBytes, s.QuotaBytes = status.DBBytes, status.InUseBytes, status.QuotaBytes
}

// Full reports whether the alarm NoSpace is raised.
func (c Cluster) Full() bool {
	return slices.ContainsFunc(c.Members, func(m Surveyed) bool { return slices.Contains(m.Alarms, NoSpace) })
}

// At returns the member at an address.
func (c Cluster) At(address netip.Addr) (Surveyed, bool) {
	i := slices.IndexFunc(c.Members, func(m Surveyed) bool { return m.isAmong(address) })
	if i < 0 {
		return Surveyed{}, false
	}
	return c.Members[i], true
}

// Quorum reports whether etcd serves. One healthy member proves it, even if we cannot reach the others.
func (c Cluster) Quorum() bool {
	_, healthy := c.votersWithout()
	return healthy > 0
}

// Problems returns a sentence for each thing that is wrong.
func (c Cluster) Problems() []string {
	var problems []string
	if !c.Quorum() {
		problems = append(problems, "etcd has no healthy quorum")
	}
	for _, m := range c.Members {
		if !m.Healthy {
			problems = append(problems, fmt.Sprintf("etcd member %s: %s", m, m.Problem))
		}
	}
	if c.Full() {
		problems = append(problems, "etcd has hit its quota and accepts no writes (alarm "+NoSpace+")")
	}
	for _, name := range c.Strays {
		problems = append(problems, fmt.Sprintf("the etcd on %s is not a member of the same cluster as the others", name))
	}
	return problems
}

// SurvivesWithout reports whether etcd keeps its quorum while the members at the addresses are down.
func (c Cluster) SurvivesWithout(addresses ...netip.Addr) bool {
	voters, _ := c.votersWithout()
	_, healthy := c.votersWithout(addresses...)
	return healthy >= majority(voters)
}

// CanRemove returns why the members at the addresses must not be removed, or nil.
func (c Cluster) CanRemove(addresses ...netip.Addr) error {
	var leaving, unhealthy []string
	for _, m := range c.Members {
		if m.isAmong(addresses...) {
			leaving = append(leaving, m.String())
		} else if !m.Healthy && !m.Learner {
			unhealthy = append(unhealthy, m.String())
		}
	}
	names := strings.Join(leaving, ", ")
	switch voters, healthy := c.votersWithout(addresses...); {
	case len(leaving) == 0:
		return nil
	case voters == 0:
		return fmt.Errorf("removing %s would leave etcd without a member, and the cluster without its data", names)
	case !c.Quorum():
		return fmt.Errorf("etcd has no healthy quorum, so it cannot remove %s; "+
			"bring its members back, or restore a backup", names)
	case healthy < majority(voters):
		return fmt.Errorf("removing %s would leave etcd %d healthy of %d members, and it needs %d; first repair or remove %s",
			names, healthy, voters, majority(voters), strings.Join(unhealthy, ", "))
	}
	return nil
}

func (c Cluster) votersWithout(addresses ...netip.Addr) (voters, healthy int) {
	for _, m := range c.Members {
		if m.Learner || m.isAmong(addresses...) {
			continue
		}
		voters++
		if m.Healthy {
			healthy++
		}
	}
	return voters, healthy
}

// healthyBesides returns a healthy voter that is not at the address.
func (c Cluster) healthyBesides(address netip.Addr) (Surveyed, bool) {
	for _, m := range c.Members {
		if m.Healthy && !m.Learner && !m.isAmong(address) {
			return m, true
		}
	}
	return Surveyed{}, false
}

// isAmong also goes by the host, since a cluster that we did not install may have its peers on another network.
func (s Surveyed) isAmong(addresses ...netip.Addr) bool {
	return slices.ContainsFunc(addresses, s.IsAt) || s.Host != nil && slices.Contains(addresses, s.Host.InternalAddress)
}

func majority(voters int) int { return voters/2 + 1 }
