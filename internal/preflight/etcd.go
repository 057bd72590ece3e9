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
		if member.Version != "" && (oldest == "" || older(member.Version, oldest)) {
			oldest = member.Version
		}
	}
	return oldest
}

// EtcdAfter returns the etcd that runs once a hop has deployed next, or why the hop must not.
func EtcdAfter(running, next string, hop catalog.Version) (string, error) {
	if minimum := catalog.EtcdPrerequisite(next); minimum != "" && older(running, minimum) {
		return "", fmt.Errorf("%s brings etcd %s, which needs every member at %s or later first, and one would have %s; "+
			"upgrade to a late patch of %s before it", hop, next, minimum, running, hop.Minor-1)
	}
	if older(next, running) {
		return running, nil
	}
	return next, nil
}

// etcdPath follows etcd through the hops by the catalog. It is not sure if a patch is one that the catalog lacks.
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

// etcdAdvice returns a warning, and what to do, for the first hop that moves etcd against its maintainers' advice.
func etcdAdvice(running string, hops []*inventory.Cluster) (warning, fix string) {
	for _, hop := range hops {
		tags, _ := catalog.TagsOf(hop.Version)
		if advised, risk := catalog.EtcdAdvised(tags.Etcd); older(running, advised) {
			return fmt.Sprintf("%s moves etcd from %s to %s; from below %s, %s", hop.Version, running, tags.Etcd, advised, risk),
				fmt.Sprintf("to be safe, set services.kubeadm.etcd.local.imageTag to %s-0 and apply it, upgrade to %s, "+
					"then remove the key and apply again", advised, hop.Version)
		}
		if older(running, tags.Etcd) {
			running = tags.Etcd
		}
	}
	return "", ""
}

// older compares two versions of any program. It is false if either is not one.
func older(a, b string) bool {
	first, errA := version.ParseGeneric(a)
	second, errB := version.ParseGeneric(b)
	return errA == nil && errB == nil && first.LessThan(second)
}
