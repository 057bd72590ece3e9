//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// apiObject holds the fields that the observer reads, of any kind.
type apiObject struct {
	Kind     string
	Metadata struct {
		Name, Namespace, UID, DeletionTimestamp string
		Labels                                  map[string]string
	}
	Data    map[string]string
	RoleRef struct{ Name string }
	Spec    struct {
		Unschedulable bool
		PodCIDR       string
		Taints        []struct{ Key, Value, Effect string }
		Replicas      int
		Template      struct{ Spec any }
	}
	Status struct {
		Phase             string
		Conditions        []struct{ Type, Status string }
		ReadyReplicas     int
		NumberUnavailable int
	}
}

func (o apiObject) ready() bool {
	return slices.Contains(o.Status.Conditions, struct{ Type, Status string }{"Ready", "True"})
}

// leaving reports whether a pod has ended, or is about to.
func (o apiObject) leaving() bool {
	return o.Metadata.DeletionTimestamp != "" || o.Status.Phase == "Succeeded" || o.Status.Phase == "Failed"
}

func (s *scenario) apiObjects(args ...string) ([]apiObject, error) {
	out, err := s.tryKubectl("", append([]string{"get", "-o", "json"}, args...)...)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []apiObject }
	err = json.Unmarshal([]byte(out), &list)
	return list.Items, err
}

// podIdentities lists the pods that stay. An eviction changes the list.
func (s *scenario) podIdentities(args ...string) []string {
	s.Helper()
	pods, err := s.apiObjects(append([]string{"pods"}, args...)...)
	s.must(err)
	var identities []string
	for _, pod := range slices.DeleteFunc(pods, apiObject.leaving) {
		identities = append(identities, "pod "+pod.Metadata.Name+" "+pod.Metadata.UID)
	}
	return identities
}

func (s *scenario) observeAPI(f facts) error {
	objects, err := s.apiObjects("-A", "nodes,pods,deployments,daemonsets,configmaps,secrets,serviceaccounts,"+
		"clusterrolebindings,persistentvolumeclaims")
	for _, o := range objects {
		// The installer's records may tell of a run that failed.
		if !strings.HasPrefix(o.Metadata.Name, "installer") {
			err = errors.Join(err, f.addObject(o))
		}
	}
	return err
}

func (f facts) addObject(o apiObject) error {
	name := o.Kind + " " + strings.TrimPrefix(o.Metadata.Namespace+"/"+o.Metadata.Name, "/")
	add := func(format string, args ...any) { f[name+" "+fmt.Sprintf(format, args...)] = true }
	switch o.Kind {
	case "Node":
		return f.addNode(o)
	case "Pod":
		if !o.leaving() && !o.ready() {
			return fmt.Errorf("%s is not Ready", name)
		}
	case "Deployment", "DaemonSet":
		add("replicas=%d", o.Spec.Replicas)
		f.addTree(name, "", o.Spec.Template.Spec)
		if o.Status.ReadyReplicas != o.Spec.Replicas || o.Status.NumberUnavailable > 0 {
			return fmt.Errorf("%s lacks pods, or has too many", name)
		}
	case "ConfigMap":
		for key, text := range o.Data {
			for line := range strings.Lines(text) {
				// YAML that is written back may lose its layout and its nulls.
				if line = strings.TrimSpace(line); line != "" && !strings.HasSuffix(line, ": null") {
					add("%s: %s", key, line)
				}
			}
		}
	case "Secret":
		add("%s", sha256Of(fmt.Sprint(o.Data)))
	case "ClusterRoleBinding":
		add("role=%s", o.RoleRef.Name)
	default:
		add("uid=%s", o.Metadata.UID)
	}
	return nil
}

func (f facts) addNode(o apiObject) error {
	name := o.Metadata.Name
	f[name+" pods "+o.Spec.PodCIDR] = true
	for key, value := range o.Metadata.Labels {
		f[name+" label "+key+"="+value] = true
	}
	for _, taint := range o.Spec.Taints {
		if strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			return fmt.Errorf("%s has the taint %s", name, taint.Key)
		}
		f[name+" taint "+taint.Key+"="+taint.Value+":"+taint.Effect] = true
	}
	if !o.ready() || o.Spec.Unschedulable {
		return fmt.Errorf("%s is cordoned or not Ready", name)
	}
	return nil
}
