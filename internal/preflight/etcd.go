package preflight

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"installer/internal/catalog"
	"installer/internal/component/etcd"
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

func olderEtcd(a, b string) bool {
	first, errA := version.ParseGeneric(a)
	second, errB := version.ParseGeneric(b)
	return errA == nil && errB == nil && first.LessThan(second)
}
