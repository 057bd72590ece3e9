package object

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
)

// listPage bounds the size of one answer in a large cluster.
const listPage = 2000

// member is a live object, with its place among owners.
type member struct {
	Owned
	meta       metav1.ObjectMeta
	dependents []*member
}

// ownership is who owns whom in the cluster, as the garbage collector sees it.
type ownership struct {
	members map[types.UID]*member
	// deletesClaims are the StatefulSets that delete their claims. Their controller may not have made them owners yet.
	deletesClaims map[types.UID]bool
	// partial says that some kinds could not be listed, so any object may have dependents that are not here.
	partial bool
}

// Kinds returns those whose objects can be listed and deleted, but for Events, which are many and neither own nor
// are owned. With a namespace, it returns the kinds in that. partial says that the server of some group is down.
func (c *Client) Kinds(namespace string) (kinds []Handle, partial bool, err error) {
	groups, err := discovery.ServerPreferredResources(c.Discovery())
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, false, fmt.Errorf("listing the cluster's kinds: %w", err)
	}
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		version, _ := schema.ParseGroupVersion(group.GroupVersion) // the server has written it
		for _, kind := range group.APIResources {
			if kind.Kind != "Event" && (kind.Namespaced || namespace == "") {
				kinds = append(kinds, c.At(Ref{version.Group, version.Version, kind.Name, kind.Kind, namespace, ""}))
			}
		}
	}
	return kinds, err != nil, nil
}

// readOwnership lists the metadata of every object. A kind whose server or webhook is down does not stop it,
// since that server may be what is to be deleted.
func (c *Client) readOwnership(ctx context.Context) (*ownership, error) {
	kinds, partial, err := c.Kinds("")
	if err != nil {
		return nil, err
	}
	o := &ownership{members: map[types.UID]*member{}, deletesClaims: map[types.UID]bool{}, partial: partial}
	var reads errgroup.Group
	var mutex sync.Mutex
	reads.SetLimit(parallelReads)
	for _, kind := range kinds {
		reads.Go(func() error {
			members, err := c.listMembers(ctx, Owned{Ref: kind.Ref})
			if err != nil && BuiltIn(kind.Group) {
				return fmt.Errorf("listing %s: %w", kind.Resource, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			o.partial = o.partial || err != nil
			for _, m := range members {
				o.members[m.meta.UID] = m
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return o, o.link(ctx, c)
}

func (c *Client) listMembers(ctx context.Context, kind Owned) (members []*member, err error) {
	for options := (metav1.ListOptions{Limit: listPage}); ; {
		page, err := c.metadata.Resource(kind.resource()).List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			kind.Namespace, kind.Name, kind.UID = item.Namespace, item.Name, item.UID
			item.ManagedFields, item.Annotations, item.Labels = nil, nil, nil // they are most of the size
			members = append(members, &member{Owned: kind, meta: item.ObjectMeta})
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return members, nil
		}
	}
}

func (o *ownership) link(ctx context.Context, c *Client) error {
	for _, m := range o.members {
		for _, reference := range m.meta.OwnerReferences {
			if owner := o.members[reference.UID]; owner != nil {
				owner.dependents = append(owner.dependents, m)
			}
		}
	}
	for _, m := range o.members {
		slices.SortFunc(m.dependents, func(a, b *member) int { return strings.Compare(a.String(), b.String()) })
	}
	sets, err := c.AppsV1().StatefulSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing statefulsets: %w", err)
	}
	for _, set := range sets.Items {
		policy := set.Spec.PersistentVolumeClaimRetentionPolicy
		o.deletesClaims[set.UID] = policy != nil &&
			policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	}
	return nil
}

// reaches reports whether an object, or any that it owns at any depth, passes a test.
func (m *member) reaches(test func(*member) bool) bool {
	seen := map[*member]bool{}
	var visit func(*member) bool
	visit = func(m *member) bool {
		if seen[m] {
			return false
		}
		seen[m] = true
		return test(m) || slices.ContainsFunc(m.dependents, visit)
	}
	return visit(m)
}
