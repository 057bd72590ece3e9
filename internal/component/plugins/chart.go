package plugins

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/helm"
	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/overlay"
)

// chartStep keeps a Helm release.
type chartStep struct {
	inventory.Chart
	release helm.Release
	// before is what we apply ourselves: the chart's CRDs, and the labels of its namespace.
	before []object.Object
}

func (s *chartStep) artifact() (Artifact, bool) {
	if s.Repository == "" {
		return Artifact{URL: s.Path, Version: s.Version, SHA256: s.SHA256, IsChart: true}, inventory.IsRemote(s.Path)
	}
	return Artifact{URL: s.Repository, Chart: s.Path, Version: s.Version, SHA256: s.SHA256, IsChart: true}, true
}

func (s *chartStep) inputs(*plugin) (any, error) {
	values, err := s.values()
	if err != nil {
		return nil, err
	}
	inputs := []any{s.Release, s.Namespace, s.PodSecurity, values}
	if artifact, remote := s.artifact(); remote {
		return append(inputs, artifact.Key()), nil
	}
	chart, err := s.localChart()
	if err != nil {
		return nil, err
	}
	return append(inputs, chart.Files), nil
}

func (s *chartStep) values() (fields, error) {
	var fromFile fields
	if s.ValuesFile != "" {
		text, err := os.ReadFile(s.ValuesFile)
		if err == nil {
			fromFile, err = overlay.Parse(string(text))
		}
		if err != nil {
			return nil, diag.Refuse("values_file: %w", err)
		}
	}
	return helm.MergeValues(fromFile, overlay.Copy(s.Values)), nil
}

func (s *chartStep) localChart() (chart *helm.Chart, err error) {
	if info, _ := os.Stat(s.Path); info != nil && info.IsDir() && s.SHA256 == "" {
		chart, err = helm.FromFolder(s.Path)
	} else if archive, unread := os.ReadFile(s.Path); unread != nil {
		err = unread
	} else if err = verify(archive, s.SHA256); err == nil {
		chart, err = helm.FromArchive(archive)
	}
	if err != nil {
		return nil, diag.Refuse("the chart %s: %w", s.Path, err)
	}
	return chart, nil
}

func (s *chartStep) chart(ctx context.Context, p *plugin) (*helm.Chart, error) {
	artifact, remote := s.artifact()
	if !remote {
		return s.localChart()
	}
	archive, err := p.set.fetch(ctx, artifact)
	if err != nil {
		return nil, err
	}
	chart, err := helm.FromArchive(archive)
	if err != nil {
		return nil, diag.Refuse("the chart %s: %w", artifact, err)
	}
	return chart, nil
}

func (s *chartStep) load(ctx context.Context, p *plugin) error {
	chart, err := s.chart(ctx, p)
	if err != nil {
		return err
	}
	values, err := s.values()
	if err != nil {
		return err
	}
	s.release = helm.Release{
		Name: cmp.Or(s.Release, chart.Name), Namespace: s.Namespace, Chart: chart, Values: values,
		Edit: p.editRendered, Timeout: p.Timeout,
	}
	crds, err := s.release.CRDs()
	if err == nil {
		s.before, err = object.Parse([]byte(crds))
	}
	if err != nil {
		return diag.Refuse("the chart %s: %w", chart.Name, err)
	}
	if s.PodSecurity != "" || s.Namespace != metav1.NamespaceSystem && s.Namespace != metav1.NamespaceDefault {
		s.before = append(s.before, setPodSecurity(object.New("v1", "Namespace", "", s.Namespace, nil), s.PodSecurity))
	}
	return nil
}

// editRendered moves the images, and marks what may hold data, for whoever runs Helm by hand.
func (p *plugin) editRendered(rendered []byte) ([]byte, error) {
	objects, err := object.Parse(rendered)
	p.relocateImages(objects)
	var edited bytes.Buffer
	for _, o := range objects {
		if object.HoldsData(o.Kind()) {
			o.Annotate(policyAnnotation, "keep")
		}
		edited.WriteString("---\n" + overlay.Text(o))
	}
	return edited.Bytes(), err
}

func (s *chartStep) id() string { return path.Join(s.Namespace, s.release.Name) }

func (s *chartStep) preview(ctx context.Context, c *comparison) error {
	if err := c.objects(ctx, s.before, "", false); err != nil {
		return err
	}
	addOnce(&c.wanted.Releases, s.id())
	rendered, failure := s.release.Preview(ctx, c.set.api.Config())
	if failure != nil && !c.listing && s.broken(ctx, c) {
		return diag.Refuse("the chart %s: %w", s.release.Chart.Name, failure)
	}
	op, err := s.announce(ctx, c)
	if err != nil {
		return err
	}
	if failure != nil { // it may only need its CRDs or an earlier step; if not, the run says why
		c.add(op, "release", s.id(), fmt.Sprintf("a dry run fails with %.300q", failure.Error()))
		c.unsure = true
		return nil
	}
	objects, err := object.Parse([]byte(rendered))
	if err != nil {
		return err
	}
	for _, o := range objects { // as Helm marks them
		o.Set("Helm", "metadata", "labels", "app.kubernetes.io/managed-by")
		o.Annotate(releaseNameAnnotation, s.release.Name)
		o.Annotate(releaseNamespaceAnnotation, s.Namespace)
	}
	return c.objects(ctx, objects, s.Namespace, true)
}

// broken reports whether a chart that fails its dry run is at fault itself: it does not render without a cluster
// either, and nothing comes first that its templates could look up.
func (s *chartStep) broken(ctx context.Context, c *comparison) bool {
	pending := slices.ContainsFunc(c.changes, func(change engine.Change) bool { return change.Kind != "Namespace" })
	return !pending && s.release.Template(ctx, c.set.inv.Version.String()) != nil && c.conclusive(ctx)
}

// announce adds the release's own change, if it has one, and returns its operation.
func (s *chartStep) announce(ctx context.Context, c *comparison) (engine.Op, error) {
	chart := s.release.Chart.Name + " " + s.release.Chart.Version
	if slices.Contains(c.record().Releases, s.id()) {
		if c.changed {
			c.add(c.ownOp(), "release", s.id(), "upgrade to "+chart+" with the inventory's values")
		}
		return c.ownOp(), nil
	}
	history, err := helm.History(ctx, c.set.api.Config(), s.Namespace, s.release.Name)
	if len(history) > 0 {
		c.add(engine.Modify, "release", s.id(), "take over, and upgrade to "+chart+" with the inventory's values")
		return engine.Modify, nil
	}
	c.add(engine.Add, "release", s.id(), "install "+chart)
	return engine.Add, err
}

func (s *chartStep) apply(ctx context.Context, r *run) error {
	found, err := r.set.releaseFound(ctx, s.id())
	if err != nil {
		return err
	}
	r.stored.addRelease(s.id(), found)
	r.made.addRelease(s.id(), found)
	if err := r.save(ctx); err != nil {
		return err
	}
	if err := r.objects(ctx, s.before, ""); err != nil {
		return err
	}
	var targets []owned
	claim := func(applied []owned) error {
		targets = applied
		return r.claimRelease(ctx, applied)
	}
	drop := func(dropped []owned) error { return r.pruneRelease(ctx, dropped) }
	if err := s.release.Install(ctx, r.api.Config(), r.set.guard(ctx, r.Name, s.Namespace, claim, drop)); err != nil {
		return err
	}
	for _, target := range targets {
		if target.Kind != object.KindCRD {
			continue
		}
		if err := r.api.At(target.Ref).Await(ctx, r.Timeout); err != nil { // a later step may need it
			return err
		}
	}
	return nil
}

// setPodSecurity labels a namespace with a Pod Security level, if there is one.
func setPodSecurity(namespace object.Object, level string) object.Object {
	for _, mode := range []string{"enforce", "audit", "warn"} {
		if level != "" {
			namespace.Set(level, "metadata", "labels", "pod-security.kubernetes.io/"+mode)
		}
	}
	return namespace
}
