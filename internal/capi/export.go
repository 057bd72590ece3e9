// Package capi turns an inventory into Cluster API objects. It uses no network.
package capi

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/secret"
)

// The versions of Cluster API's objects.
const (
	V1beta1 = "v1beta1"
	V1beta2 = "v1beta2"
)

const (
	coreGroup         = "cluster.x-k8s.io"
	controlPlaneGroup = "controlplane." + coreGroup
	bootstrapGroup    = "bootstrap." + coreGroup
	clusterLabel      = coreGroup + "/cluster-name"
)

type object = overlay.Document

// Options is what an inventory does not say.
type Options struct {
	API string
	// Name is the Cluster's. If empty, it is kubeadm's clusterName or else the inventory's cluster_name.
	Name      string
	Namespace string
	// ControlPlanes and Workers are machine templates. Workers falls back to ControlPlanes, and Cluster may be zero.
	ControlPlanes, Workers, Cluster Reference
}

// Result is an export.
type Result struct {
	Objects []overlay.Document
	// Notes say what the objects leave out, what they need beside them, and which secrets they hold.
	Notes []string
}

type exporter struct {
	Options
	inventory *inventory.Cluster
	secrets   *secret.Redactor
	sources   map[string]string // contents, by path on this machine
	large     map[string]string // contents that go in a Secret, by key
	notes     []string
	refusals  []error
}

// Export returns the objects for an inventory, or a refusal with all that Cluster API would refuse.
func Export(inv *inventory.Cluster, options Options) (Result, error) {
	options.Name = cmp.Or(options.Name, overlay.Get[string](inv.Services.Kubeadm, "clusterName"), inv.Name)
	options.Workers = cmp.Or(options.Workers, options.ControlPlanes)
	e := &exporter{
		Options: options, inventory: inv, secrets: secret.NewRedactor(inv.Secrets...),
		sources: map[string]string{}, large: map[string]string{},
	}

	controlPlane, workers := e.pools()
	objects := []object{e.cluster(controlPlane), e.controlPlane(controlPlane)}
	for _, pool := range workers {
		spec := object{"template": object{"spec": e.bootstrap(pool)}}
		// Cluster API replaces workers when their template has a new name, and not when it has new content.
		template := fmt.Sprintf("%s-%.4x", pool.name, sha256.Sum256([]byte(overlay.Text(spec))))
		objects = append(objects, e.deployment(pool, template),
			e.object(bootstrapGroup, "KubeadmConfigTemplate", template, spec))
	}
	if len(e.large) > 0 {
		objects = append(objects, e.filesSecret())
	}
	e.noteLeftOut()
	e.check(controlPlane, objects)
	if err := errors.Join(e.refusals...); err != nil {
		return Result{}, diag.Refuse("this inventory cannot be exported to Cluster API:\n%w", err)
	}
	return Result{objects, e.notes}, nil
}

func (e *exporter) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.notes, text) {
		e.notes = append(e.notes, text)
	}
}

func (e *exporter) refuse(format string, args ...any) {
	e.refusals = append(e.refusals, fmt.Errorf("  "+format, args...))
}

func (e *exporter) metadata(name string) object {
	metadata := object{"name": name, "labels": object{clusterLabel: e.Name}}
	if e.Namespace != "" {
		metadata["namespace"] = e.Namespace
	}
	return metadata
}

func (e *exporter) object(group, kind, name string, spec object) object {
	return object{"apiVersion": group + "/" + e.API, "kind": kind, "metadata": e.metadata(name), "spec": spec}
}

func (e *exporter) cluster(controlPlane pool) object {
	config := kubeadmconfig.FromInventory(e.inventory)
	blocks := func(field string) object {
		return object{"cidrBlocks": strings.Split(strings.ReplaceAll(config.Get("networking", field), " ", ""), ",")}
	}
	domain := config.Get("networking", "dnsDomain")
	spec := object{
		"clusterNetwork":  object{"pods": blocks("podSubnet"), "services": blocks("serviceSubnet"), "serviceDomain": domain},
		"controlPlaneRef": Reference{controlPlaneGroup, e.API, "KubeadmControlPlane", controlPlane.name}.in(e.API),
	}
	if e.Cluster != (Reference{}) {
		spec["infrastructureRef"] = e.Cluster.in(e.API)
	}
	if !e.providerGivesEndpoint() {
		host, port, _ := net.SplitHostPort(config.Endpoint())
		number, _ := strconv.Atoi(port)
		spec["controlPlaneEndpoint"] = object{"host": host, "port": number}
		e.note("the API's endpoint is %s: it must resolve, and lead to the control planes, "+
			"without the installer's balancers and /etc/hosts", config.Endpoint())
	}
	return e.object(coreGroup, "Cluster", e.Name, spec)
}

func (e *exporter) providerGivesEndpoint() bool {
	return e.Cluster != (Reference{}) && !e.inventory.SetByUser["services.kubeadm.controlPlaneEndpoint"]
}

func (e *exporter) controlPlane(p pool) object {
	spec := object{"version": e.inventory.Version.String(), "replicas": len(p.nodes), "kubeadmConfigSpec": e.bootstrap(p)}
	machine, metadata := e.machine(e.ControlPlanes), e.machineMetadata(p)
	strategy := object{"type": "RollingUpdate", "rollingUpdate": object{"maxSurge": 1}}
	if e.API == V1beta1 {
		machine["metadata"] = metadata
		spec["machineTemplate"], spec["rolloutStrategy"] = machine, strategy
	} else {
		spec["machineTemplate"], spec["rollout"] = object{"metadata": metadata, "spec": machine}, object{"strategy": strategy}
	}

	// Cluster API deletes the control plane with its Cluster, in an order that Helm does not know.
	annotations := object{"helm.sh/resource-policy": "keep"}
	for _, addon := range []string{"coredns", "kube-proxy"} {
		if kubeadmconfig.SkipsAddon(e.inventory, addon) {
			annotations[controlPlaneGroup+"/skip-"+addon] = "true"
		}
	}
	kcp := e.object(controlPlaneGroup, "KubeadmControlPlane", p.name, spec)
	overlay.Set(kcp, annotations, "metadata", "annotations")
	return kcp
}

func (e *exporter) deployment(workers pool, template string) object {
	const deploymentLabel = coreGroup + "/deployment-name"
	machine, metadata := e.machine(e.Workers), e.machineMetadata(workers)
	machine["clusterName"], machine["version"] = e.Name, e.inventory.Version.String()
	config := Reference{bootstrapGroup, e.API, "KubeadmConfigTemplate", template}
	machine["bootstrap"] = object{"configRef": config.in(e.API)}
	overlay.Set(metadata, workers.name, "labels", deploymentLabel)
	spec := object{
		"clusterName": e.Name, "replicas": len(workers.nodes),
		"selector": object{"matchLabels": object{clusterLabel: e.Name, deploymentLabel: workers.name}},
		"template": object{"metadata": metadata, "spec": machine},
	}
	window := cmp.Or(e.inventory.Pools[workers.node.Pool].Rollout.MaxUnavailable, e.inventory.Rollout.MaxUnavailable)
	// The spare machine keeps a rollout moving where a percentage rounds down to none.
	limits := object{"maxSurge": 1, "maxUnavailable": intstr.Parse(window)}
	strategy := object{"type": "RollingUpdate", "rollingUpdate": limits}
	if e.API == V1beta1 {
		spec["strategy"] = strategy
	} else {
		spec["rollout"] = object{"strategy": strategy}
	}
	return e.object(coreGroup, "MachineDeployment", workers.name, spec)
}

// machine returns the fields that both kinds of machine template have.
func (e *exporter) machine(infrastructure Reference) object {
	machine, drain := object{"infrastructureRef": infrastructure.in(e.API)}, e.inventory.Rollout.DrainTimeout
	if e.API == V1beta1 {
		machine["nodeDrainTimeout"] = drain.String()
	} else {
		machine["deletion"] = object{"nodeDrainTimeoutSeconds": seconds(drain)}
	}
	return machine
}

func (e *exporter) machineMetadata(p pool) object {
	labels, annotations := object{}, object{}
	for key, value := range p.node.Labels {
		labels[key] = value
	}
	labels[clusterLabel] = e.Name
	for _, key := range slices.Sorted(maps.Keys(p.node.Annotations)) {
		value := p.node.Annotations[key]
		if annotations[key] = value; e.secrets.Redact(value) != value {
			e.note("the output holds a secret, in the annotation %s", key)
		}
		if !isUnder(key, "node."+coreGroup) {
			e.note("the annotation %s reaches the Machines but not their Nodes, "+
				"unless Cluster API runs with --additional-sync-machine-annotations for it", key)
		}
	}
	metadata := object{"labels": labels, "annotations": annotations}
	prune(metadata)
	return metadata
}
