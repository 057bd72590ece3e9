package capi

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// labels is the pre-release or the build part of a semantic version.
const labels = `[-0-9A-Za-z]+(\.[-0-9A-Za-z]+)*`

var (
	imageTag = regexp.MustCompile(`^[-a-zA-Z0-9_.]*$`)
	// A version, in which an underscore stands for the plus sign.
	versionTag = regexp.MustCompile(`^(v?\d+(\.\d+)?|v?\d+\.\d+\.\d+(-` + labels + `)?(_` + labels + `)?)?$`)
)

// check has the rules of Cluster API's webhooks and schemas that a valid inventory can break.
func (e *exporter) check(controlPlane pool, objects []object) {
	config, external := kubeadmconfig.FromInventory(e.inventory), e.inventory.ExternalEtcd()
	if count := len(controlPlane.nodes); count%2 == 0 && external == nil {
		e.refuse("it has %d control planes, and their number must be odd unless etcd is external", count)
	}
	if external != nil && len(external.Paths()) < 3 {
		e.refuse("services.kubeadm.etcd.external needs all of caFile, certFile and keyFile")
	}
	if external != nil && len(external.HTTPEndpoints) > 0 {
		e.refuse("services.kubeadm.etcd.external.httpEndpoints has no place in the objects that are written for Cluster API")
	}
	if tag := config.Get("dns", "imageTag"); !versionTag.MatchString(tag) {
		e.refuse("services.kubeadm.dns.imageTag must be a version, such as v1.11.3, not %q", tag)
	}
	if tag := config.Get("etcd", "local", "imageTag"); !imageTag.MatchString(tag) {
		e.refuse("services.kubeadm.etcd.local.imageTag may have only letters, digits, dashes, dots and underscores, not %q",
			tag)
	}
	leaf, _ := time.ParseDuration(config.Get("certificateValidityPeriod"))
	authority, _ := time.ParseDuration(config.Get("caCertificateValidityPeriod"))
	if limit := min(1095, cmp.Or(days(authority), 3650)); days(leaf) > limit {
		e.refuse("services.kubeadm.certificateValidityPeriod is %d days, and may be at most 1095 and at most the CA's",
			days(leaf))
	}
	if days(authority) > 36500 {
		e.refuse("services.kubeadm.caCertificateValidityPeriod is %d days, and may be at most 36500", days(authority))
	}
	if seconds(max(e.inventory.Rollout.DrainTimeout, kubeadmconfig.HealthTimeout(e.inventory))) > math.MaxInt32 {
		e.refuse("rollout.drain_timeout and timeoutForControlPlane may be at most %d seconds", math.MaxInt32)
	}
	if e.Namespace != "" && len(validation.IsDNS1123Label(e.Namespace)) > 0 {
		e.refuse("%q is not a valid namespace", e.Namespace)
	}
	for _, o := range objects {
		kind, name := overlay.Get[string](o, "kind"), overlay.Get[string](o, "metadata", "name")
		isLabel := kind == "Cluster" || kind == "MachineDeployment"
		if isLabel && len(validation.IsDNS1123Subdomain(name))+len(validation.IsValidLabelValue(name)) > 0 {
			e.refuse("the %s's name %q must be a lower-case DNS name of at most 63 characters; choose one with --name",
				kind, name)
		}
		e.checkSizes(kind+" spec", "spec", overlay.Copy(o)["spec"], sizeLimits())
	}
}

// limit bounds a field: the items of a list or a map, and the characters of a text or of each in a list.
type limit struct{ items, length int }

// sizeLimits is by a field's name, or by its parent's and its own. v1beta1 is stored as v1beta2, so they hold for both.
func sizeLimits() map[string]limit {
	return map[string]limit{
		"files": {200, 0}, "files.path": {0, 512}, "files.owner": {0, 256},
		"preKubeadmCommands": {1000, contentLimit}, "postKubeadmCommands": {1000, contentLimit},
		"extraArgs": {100, 1024}, "extraArgs.name": {0, 256}, "extraArgs.value": {0, 1024},
		"kubeletExtraArgs": {100, 1024}, "kubeletExtraArgs.value": {0, 1024},
		"extraVolumes": {100, 0}, "hostPath": {0, 512}, "mountPath": {0, 512}, "extraEnvs": {100, 0},
		"certSANs": {100, 253}, "serverCertSANs": {100, 253}, "peerCertSANs": {100, 253},
		"endpoints": {50, 512}, "caFile": {0, 512}, "certFile": {0, 512}, "keyFile": {0, 512}, "dataDir": {0, 512},
		"imageRepository": {0, 512}, "imageTag": {0, 256}, "controlPlaneEndpoint": {0, 512},
		"taints": {100, 0}, "ignorePreflightErrors": {50, 512}, "skipPhases": {50, 256},
	}
}

func (e *exporter) checkSizes(path, field string, value any, limits map[string]limit) {
	most, count := limits[field], 0
	switch value := value.(type) {
	case string:
		if length := utf8.RuneCountInString(value); most.length > 0 && length > most.length {
			e.refuse("%s has %d characters, and may have %d", path, length, most.length)
		}
	case []any:
		count = len(value)
		for i, item := range value {
			e.checkSizes(fmt.Sprintf("%s[%d]", path, i), field, item, limits)
		}
	case object:
		count = len(value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := key
			if _, special := limits[field+"."+key]; special {
				inner = field + "." + key
			} else if slices.Contains([]string{"extraArgs", "kubeletExtraArgs", "labels", "annotations"}, field) {
				inner = field // the user's keys are no fields
			}
			e.checkSizes(path+"."+key, inner, value[key], limits)
		}
	}
	if most.items > 0 && count > most.items {
		e.refuse("%s has %d items, and may have %d", path, count, most.items)
	}
}
