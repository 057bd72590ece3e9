package plugins

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"installer/internal/engine"
)

// run is one pass through a plugin's steps.
type run struct {
	*plugin
	api *api
	// changed says that the inputs are not those of the last complete run, so commands run too.
	changed bool
	// stored has all that earlier runs and this one have made, and made only this one's.
	stored *record
	made   record
	// patience holds the limits of waits that differ from the plugin's, by kind.
	patience map[string]time.Duration
}

func (r *run) all(ctx context.Context) error {
	job, err := r.job()
	if err != nil {
		return err
	}
	if err := r.set.endOutdated(ctx, r.Name, job); err != nil {
		return err
	}
	r.set.records[r.Name], r.patience = r.stored, map[string]time.Duration{}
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
func (r *run) objects(ctx context.Context, objects []object, namespace string) error {
	var first, rest []object
	for _, o := range objects {
		if o.kind() == kindCRD || o.kind() == "Namespace" {
			first = append(first, o)
		} else {
			rest = append(rest, o)
		}
	}
	places, err := r.batch(ctx, first, namespace)
	for i := 0; err == nil && i < len(places); i++ {
		err = r.api.await(ctx, places[i], r.Timeout)
	}
	if err == nil {
		_, err = r.batch(ctx, rest, namespace)
	}
	return err
}

// batch records objects, and then applies them.
func (r *run) batch(ctx context.Context, objects []object, namespace string) (places []owned, err error) {
	places, lives := make([]owned, len(objects)), make([]object, len(objects))
	for i, o := range objects {
		if places[i], err = r.api.awaitKind(ctx, o, namespace); err != nil {
			return nil, err
		}
		if lives[i], err = r.api.get(ctx, places[i]); err != nil {
			return nil, err
		}
		places[i].Found = lives[i] != nil && !r.set.made(places[i], lives[i].meta())
		r.claim(places[i])
	}
	if len(objects) > 0 {
		err = r.save(ctx)
	}
	for i := 0; err == nil && i < len(objects); i++ {
		// A Job that has ended and vanished runs again only for new inputs.
		if lives[i] != nil || r.changed || places[i].Kind != "Job" {
			engine.Note(ctx, "applying %s", places[i])
			err = r.applyObject(ctx, places[i], objects[i], lives[i])
		}
	}
	return places, err
}

// applyObject replaces a Job of ours whose template differs, since that cannot change.
func (r *run) applyObject(ctx context.Context, place owned, o, live object) error {
	err := r.api.apply(ctx, place, o, live)
	if live == nil || place.Kind != "Job" || place.Found || !apierrors.IsInvalid(err) {
		return err
	}
	place.UID = live.meta().GetUID()
	kept, err := r.set.deleteObjects(ctx, r.Name, []owned{place}, r.set.listed)
	if err != nil {
		return err
	}
	noteLeft(ctx, kept)
	return r.api.apply(ctx, place, o, nil)
}

func (r *run) claim(place owned) {
	r.stored.put(place)
	r.made.put(place)
}

// await waits at the end, since a workload may need what a later step makes. Of a pod network, only the nodes' agents
// count: its controllers may have no node to run on until later plugins have run.
func (r *run) await(ctx context.Context) error {
	for _, place := range r.made.Objects {
		timeout, special := r.patience[place.Kind]
		if !special {
			timeout = r.Timeout
		}
		var err error
		switch {
		case !r.Wait:
		case r.Network && place.Kind == "DaemonSet":
			err = r.api.AwaitNetworkAgents(ctx, place.Namespace, place.Name, timeout)
		case !r.Network || special:
			err = r.api.await(ctx, place, timeout)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) finish(ctx context.Context) error {
	objects, err := r.api.observe(ctx, r.made.Objects)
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
