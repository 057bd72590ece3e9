package plugins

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
	place      owned
	meta       metav1.ObjectMeta
	dependents []*member
}

// ownership is who owns whom in the cluster, as the garbage collector sees it.
type ownership struct {
	members map[types.UID]*member
	// claimers are the StatefulSets that delete their claims. Their controller may not have made them owners yet.
	claimers map[types.UID]bool
	// partial says that some kinds could not be listed, so any object may have dependents that are not here.
	partial bool
}

// readOwnership lists the metadata of every object. A kind whose server or webhook is down does not stop it,
// since the plugin to remove may be the one that is broken.
func (a *api) readOwnership(ctx context.Context) (*ownership, error) {
	groups, err := discovery.ServerPreferredResources(a.Discovery())
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("listing the cluster's kinds: %w", err)
	}
	o := &ownership{members: map[types.UID]*member{}, claimers: map[types.UID]bool{}, partial: err != nil}
	var reads errgroup.Group
	var mutex sync.Mutex
	reads.SetLimit(parallelReads)
	collected := discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}
	for _, group := range discovery.FilteredBy(collected, groups) {
		version, _ := schema.ParseGroupVersion(group.GroupVersion) // the server has written it
		for _, resource := range group.APIResources {
			if resource.Kind == "Event" { // there are many, and they neither own nor are owned
				continue
			}
			kind := owned{Group: version.Group, Version: version.Version, Resource: resource.Name, Kind: resource.Kind}
			reads.Go(func() error {
				members, err := a.listMembers(ctx, kind)
				if err != nil && builtIn(kind.Group) {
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
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return o, o.link(ctx, a)
}

func (a *api) listMembers(ctx context.Context, kind owned) (members []*member, err error) {
	for options := (metav1.ListOptions{Limit: listPage}); ; {
		page, err := a.metadata.Resource(kind.resource()).List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			kind.Namespace, kind.Name, kind.UID = item.Namespace, item.Name, item.UID
			item.ManagedFields, item.Annotations, item.Labels = nil, nil, nil // they are most of the size
			members = append(members, &member{place: kind, meta: item.ObjectMeta})
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return members, nil
		}
	}
}

func (o *ownership) link(ctx context.Context, a *api) error {
	for _, m := range o.members {
		for _, reference := range m.meta.OwnerReferences {
			if owner := o.members[reference.UID]; owner != nil {
				owner.dependents = append(owner.dependents, m)
			}
		}
	}
	for _, m := range o.members {
		slices.SortFunc(m.dependents, func(a, b *member) int {
			return strings.Compare(a.place.String(), b.place.String())
		})
	}
	sets, err := a.AppsV1().StatefulSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing statefulsets: %w", err)
	}
	for _, set := range sets.Items {
		policy := set.Spec.PersistentVolumeClaimRetentionPolicy
		o.claimers[set.UID] = policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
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
