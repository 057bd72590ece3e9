package plugins

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"installer/internal/engine"
	"installer/internal/kube/object"
)

// run is one pass through a plugin's steps.
type run struct {
	*plugin
	api *object.Client
	// changed says that the inputs are not those of the last complete run, so commands run too.
	changed bool
	// stored has all that earlier runs and this one have made, and made only this one's.
	stored *record
	made   record
	// timeouts holds the limits of waits that differ from the plugin's, by kind.
	timeouts map[string]time.Duration
}

func (r *run) all(ctx context.Context) error {
	job, err := r.job()
	if err != nil {
		return err
	}
	if err := r.set.stopOutdatedJobs(ctx, r.Name, job); err != nil {
		return err
	}
	r.set.records[r.Name], r.timeouts = r.stored, map[string]time.Duration{}
	r.stored.Network, r.stored.Priority, r.stored.Generated = r.Network, r.Priority, r.generated
	r.stored.Routing = r.routing
	if r.changed {
		r.stored.Inputs = ""
	}
	for _, s := range r.steps {
		if err := s.apply(ctx, r); err != nil {
			return err
		}
	}
	if err := r.await(ctx); err != nil {
		return err
	}
	// What is no longer wanted goes only now that nothing depends on it.
	left, err := r.set.leftovers(ctx, r.Name, &r.made)
	if err != nil {
		return err
	}
	if err := left.remove(ctx, r.Timeout); err != nil {
		return err
	}
	return r.finish(ctx)
}

func (r *run) save(ctx context.Context) error {
	return writeRecord(ctx, r.api.Client, r.Name, r.stored)
}

// objects applies namespaces and CRDs first, since the others may need them.
func (r *run) objects(ctx context.Context, objects []object.Object, namespace string) error {
	var first, rest []object.Object
	for _, o := range objects {
		if o.Kind() == object.KindCRD || o.Kind() == "Namespace" {
			first = append(first, o)
		} else {
			rest = append(rest, o)
		}
	}
	targets, err := r.batch(ctx, first, namespace)
	for i := 0; err == nil && i < len(targets); i++ {
		err = r.api.At(targets[i].Ref).Await(ctx, r.Timeout)
	}
	if err == nil {
		_, err = r.batch(ctx, rest, namespace)
	}
	return err
}

// batch records objects, and then applies them.
func (r *run) batch(ctx context.Context, objects []object.Object, namespace string) (targets []owned, err error) {
	targets, lives := make([]owned, len(objects)), make([]object.Object, len(objects))
	for i, o := range objects {
		if targets[i].Ref, err = r.api.AwaitKind(ctx, o, namespace); err != nil {
			return nil, err
		}
		if lives[i], err = r.api.At(targets[i].Ref).Get(ctx); err != nil {
			return nil, err
		}
		targets[i].Found = lives[i] != nil && !r.set.made(targets[i], lives[i].Meta())
		r.claim(targets[i])
	}
	if len(objects) > 0 {
		err = r.save(ctx)
	}
	for i := 0; err == nil && i < len(objects); i++ {
		// A Job that has ended and vanished runs again only for new inputs.
		if lives[i] != nil || r.changed || targets[i].Kind != "Job" {
			engine.Note(ctx, "applying %s", targets[i])
			err = r.applyObject(ctx, targets[i], objects[i], lives[i])
		}
	}
	return targets, err
}

// applyObject replaces a Job of ours whose template differs, since that cannot change.
func (r *run) applyObject(ctx context.Context, target owned, o, live object.Object) error {
	_, err := r.api.At(target.Ref).Apply(ctx, o, live)
	if live == nil || target.Kind != "Job" || target.Found || !apierrors.IsInvalid(err) {
		return err
	}
	target.UID = live.Meta().GetUID()
	kept, err := r.set.deleteObjects(ctx, r.Name, []owned{target}, r.set.listed)
	if err != nil {
		return err
	}
	noteLeft(ctx, kept)
	_, err = r.api.At(target.Ref).Apply(ctx, o, nil)
	return err
}

func (r *run) claim(target owned) {
	r.stored.put(target)
	r.made.put(target)
}

// await waits at the end, since a workload may need what a later step makes. Of a pod network, only the nodes' agents
// count: its controllers may have no node to run on until later plugins have run.
func (r *run) await(ctx context.Context) error {
	for _, target := range r.made.Objects {
		timeout, special := r.timeouts[target.Kind]
		if !special {
			timeout = r.Timeout
		}
		var err error
		switch {
		case !r.Wait:
		case r.Network && target.Kind == "DaemonSet":
			err = r.api.AwaitNetworkAgents(ctx, target.Namespace, target.Name, timeout)
		case !r.Network || special:
			err = r.api.At(target.Ref).Await(ctx, timeout)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) finish(ctx context.Context) error {
	objects, err := r.api.Observe(ctx, r.made.Objects)
	if err != nil {
		return err
	}
	inputs, err := r.inputs() // anew, since templates may read what commands have saved
	if err != nil {
		return err
	}
	r.stored.Objects, r.stored.Releases, r.stored.Files = objects, r.made.Releases, r.made.Files
	r.stored.FoundReleases = r.made.FoundReleases
	r.stored.Inputs, r.stored.Version, r.stored.Ran = inputs, r.Version, true
	return r.save(ctx)
}
