package preflight

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"installer/internal/catalog"
	"installer/internal/component/etcd"
	"installer/internal/inventory"
)

// OldestEtcd returns the lowest version among the members that answer.
func OldestEtcd(members etcd.Cluster) string {
	oldest := ""
	for _, member := range members.Members {
		if member.Version != "" && (oldest == "" || olderEtcd(member.Version, oldest)) {
			oldest = member.Version
		}
	}
	return oldest
}

// EtcdAfter returns the etcd that runs once a hop has deployed next, or why the hop must not.
func EtcdAfter(running, next string, hop catalog.Version) (string, error) {
	if minimum := catalog.EtcdPrerequisite(next); minimum != "" && olderEtcd(running, minimum) {
		return "", fmt.Errorf("%s brings etcd %s, which needs every member at %s or later first, and one would have %s; "+
			"upgrade to a late patch of %s before it", hop, next, minimum, running, hop.Minor-1)
	}
	if olderEtcd(next, running) {
		return running, nil
	}
	return next, nil
}

// etcdPath follows etcd through the hops by the catalog. Its verdict is sure unless it rests on a patch that the catalog does not list.
func etcdPath(running string, hops []*inventory.Cluster) (sure bool, err error) {
	sure = true
	for _, hop := range hops {
		tags, listed := catalog.TagsOf(hop.Version)
		if running, err = EtcdAfter(running, tags.Etcd, hop.Version); err != nil {
			return sure, err
		}
		sure = listed
	}
	return true, nil
}

// EtcdAdvice returns a warning if moving from one etcd to the next is allowed but not what etcd's maintainers advise.
func EtcdAdvice(running, next string) string {
	advised := catalog.EtcdAdvised(next)
	if !olderEtcd(running, advised) {
		return ""
	}
	return fmt.Sprintf("etcd moves from %s to %s; before %s, an old cluster can hold records of removed members, which then come back and stop etcd; "+
		"to be safe, set services.kubeadm.etcd.local.imageTag to %s-0 or later, apply it, and remove the key again before the upgrade", running, next, advised, advised)
}

func olderEtcd(a, b string) bool {
	first, errA := version.ParseGeneric(a)
	second, errB := version.ParseGeneric(b)
	return errA == nil && errB == nil && first.LessThan(second)
}
