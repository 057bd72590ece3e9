package savedplan

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/fingerprint"
	"installer/internal/secret"
)

// Subject is what a plan is made for, or compared with.
type Subject struct {
	Cluster *cluster.Cluster
	// Inputs are the inventory's.
	Inputs map[string]secret.Value
	// Installer is this program's version.
	Installer string
	// Redact masks secrets.
	Redact func(string) string
}

// identify returns the cluster's CA, and the key for a plan's digests.
func (s Subject) identify(ctx context.Context, salt string) (ca string, key fingerprint.Key, err error) {
	controlPlanes := s.Cluster.ControlPlanes()
	if len(controlPlanes) == 0 {
		return "", key, fmt.Errorf("a saved plan needs a cluster, and %w", cluster.ErrNoCluster)
	}
	key, err = fingerprint.ReadKey(ctx, controlPlanes[0])
	return controlPlanes[0].Facts.State.CA, key.For("plan " + salt), err
}

func (s Subject) inventory(key fingerprint.Key) map[string]string {
	digests, all := map[string]string{}, key.Each(s.Inputs)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		digests[s.Redact(path)] += all[path] // two keys may be the same once masked
	}
	return digests
}

func (s Subject) bundle(key fingerprint.Key) string {
	if s.Cluster.Bundle == nil {
		return ""
	}
	return key.Sum(s.Cluster.Bundle.Manifest)
}

// New returns a reviewed plan as one that can be saved.
func New(ctx context.Context, s Subject, plan *engine.Result, upgrade bool, flags map[string]string) (*Plan, error) {
	p := &Plan{
		Format: format, Kind: kind, Installer: s.Installer, Created: time.Now().UTC().Truncate(time.Second),
		Cluster: s.Cluster.Inventory.Name, Upgrade: upgrade, Flags: flags, Salt: rand.Text(),
	}
	ca, key, err := s.identify(ctx, p.Salt)
	if err != nil {
		return nil, err
	}
	p.CA, p.Inventory, p.Bundle = ca, s.inventory(key), s.bundle(key)
	p.Steps, err = s.steps(ctx, key, plan)
	p.Signature = key.Sum(p.content())
	return p, err
}

// CheckInputs refuses another cluster, program, bundle or inventory than the plan's.
// It returns the test of a new review, which refuses other steps than the plan's.
func (p *Plan) CheckInputs(ctx context.Context, s Subject) (func(context.Context, *engine.Result) error, error) {
	ca, key, err := s.identify(ctx, p.Salt)
	var differences []string
	switch bundle := s.bundle(key); {
	case err != nil:
		return nil, err
	case ca != p.CA:
		differences = []string{fmt.Sprintf("it is for another cluster: %s, with another CA", p.Cluster)}
	case key.Sum(p.content()) != p.Signature:
		differences = []string{"it was edited, or the cluster's service account key has changed"}
	case s.Installer != p.Installer:
		differences = []string{fmt.Sprintf("installer %s made it, and this is %s", p.Installer, s.Installer)}
	case bundle != p.Bundle && p.Bundle == "":
		differences = []string{"it was made without --bundle"}
	case bundle != p.Bundle:
		differences = []string{"it needs --bundle with the bundle that it was made with"}
	default:
		differences = compare("inventory: ", p.Inventory, s.inventory(key))
	}
	return func(ctx context.Context, plan *engine.Result) error {
		steps, err := s.steps(ctx, key, plan)
		if err != nil {
			return err
		}
		reviewed := slices.DeleteFunc(slices.Clone(p.Steps), func(step Step) bool { return step.onlyAdvises(plan) })
		return refusal(compare("", byChange(reviewed), byChange(steps)))
	}, refusal(differences)
}

// onlyAdvises reports whether a step is a plan's word on a node that is left to another command.
// A run has no such step.
func (s Step) onlyAdvises(run *engine.Result) bool {
	return len(s.Changes) == 1 && s.Changes[0].Kind == "node" && s.Changes[0].Name == s.Host &&
		!slices.ContainsFunc(run.Steps, func(other *engine.StepResult) bool {
			return other.Name == s.Name && other.Host == s.Host
		})
}

// byChange returns the steps' digests under the names that a refusal gives them.
func byChange(steps []Step) map[string]string {
	digests := map[string]string{}
	for _, step := range steps {
		place := fmt.Sprintf("step %q", step.Name)
		if step.Host != "" {
			place += " on " + step.Host
		}
		if step.Pending {
			digests[place+": a change that is not known yet"] = "pending"
		}
		for _, c := range step.Changes {
			digests[fmt.Sprintf("%s: the change to %s %s", place, c.Kind, c.Name)] += c.Digest
		}
	}
	return digests
}

func compare(prefix string, reviewed, now map[string]string) (differences []string) {
	for name, digest := range now {
		if reviewed[name] == "" {
			differences = append(differences, prefix+name+" is new")
		} else if reviewed[name] != digest {
			differences = append(differences, prefix+name+" differs")
		}
	}
	for name := range reviewed {
		if now[name] == "" {
			differences = append(differences, prefix+name+" is gone")
		}
	}
	slices.Sort(differences)
	return differences
}

func refusal(differences []string) error {
	const most = 20
	if len(differences) == 0 {
		return nil
	} else if more := len(differences) - most; more > 1 {
		differences = append(differences[:most], fmt.Sprintf("and %d more", more))
	}
	return diag.Refuse("the saved plan does not match, so nothing was changed:\n  %s\n"+
		"make a new plan with `installer plan --out FILE`, and review it", strings.Join(differences, "\n  "))
}
