package catalog

import (
	"fmt"
	"slices"
	"strings"
)

type etcdSeries struct {
	Series                      string
	With                        *span
	Prerequisite, Advised, Risk string
}

// seriesUpTo returns the known series up to that of an image tag, or none if the tag's is not known.
func seriesUpTo(tag string) []etcdSeries {
	all := data().EtcdSeries
	return all[:1+slices.IndexFunc(all, func(row etcdSeries) bool {
		return strings.HasPrefix(strings.TrimPrefix(tag, "v")+".", row.Series+".")
	})]
}

func seriesOf(tag string) etcdSeries {
	if rows := seriesUpTo(tag); len(rows) > 0 {
		return rows[len(rows)-1]
	}
	return etcdSeries{With: &span{}}
}

// EtcdPrerequisite returns the oldest etcd that every member must run before moving to an etcd, or "".
func EtcdPrerequisite(tag string) (minimum string) { return seriesOf(tag).Prerequisite }

// EtcdAdvised returns the etcd that is safest to run before moving to another, or "", and the risk of an older one.
func EtcdAdvised(tag string) (advised, risk string) { return seriesOf(tag).Advised, seriesOf(tag).Risk }

// EtcdReads reports whether an etcd starts on what another has stored: that of its own series or the one before.
// One of no known series gets the benefit of the doubt.
func EtcdReads(reader, writer string) bool {
	own, stored := len(seriesUpTo(reader)), len(seriesUpTo(writer))
	return own == 0 || stored == 0 || own == stored || own == stored+1
}

// EtcdMisfit says why an etcd cannot start with the flags that a minor's kubeadm writes, or returns "".
func EtcdMisfit(minor Minor, tag string) string {
	switch row := seriesOf(tag); {
	case row.With.holds(minor):
		return ""
	case minor < row.With.From:
		return fmt.Sprintf("before %s kubeadm passes flags that etcd %s lacks", row.With.From, row.Series)
	default:
		return fmt.Sprintf("from %s kubeadm passes flags that etcd %s lacks", row.With.Gone, row.Series)
	}
}

// KubeadmEtcdFlags returns the flags that kubeadm itself gives to an old etcd, and replaces for a newer one.
func KubeadmEtcdFlags() []string { return data().KubeadmEtcdFlags }

// EtcdTagFor returns the newest image tag that a kubeadm names in an etcd's series, or "".
func EtcdTagFor(version string) (tag string) {
	for _, row := range examinedTags() {
		if seriesOf(row.Etcd).Series == seriesOf(version).Series {
			tag = row.Etcd
		}
	}
	return tag
}
