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
	"installer/internal/helm"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

// chartStep keeps a Helm release.
type chartStep struct {
	inventory.Chart
	release helm.Release
	// before is what we apply ourselves: the chart's CRDs, and the labels of its namespace.
	before []object
}

func (s *chartStep) artifact() (Artifact, bool) {
	if s.Repository == "" {
		return Artifact{URL: s.Path, Version: s.Version, SHA256: s.SHA256}, inventory.IsRemote(s.Path)
	}
	return Artifact{URL: s.Repository, Chart: s.Path, Version: s.Version, SHA256: s.SHA256}, true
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
	s.release = helm.Release{Name: cmp.Or(s.Release, chart.Name), Namespace: s.Namespace, Chart: chart, Values: values, Edit: p.editRendered, Timeout: p.Timeout}
	crds, err := s.release.CRDs()
	if err == nil {
		s.before, err = parse([]byte(crds))
	}
	if err != nil {
		return diag.Refuse("the chart %s: %w", chart.Name, err)
	}
	if s.PodSecurity != "" || s.Namespace != metav1.NamespaceSystem && s.Namespace != metav1.NamespaceDefault {
		s.before = append(s.before, secure(newObject("v1", "Namespace", "", s.Namespace, nil), s.PodSecurity))
	}
	return nil
}

// editRendered moves the images, and keeps Helm from ever deleting what may hold data.
func (p *plugin) editRendered(rendered []byte) ([]byte, error) {
	objects, err := parse(rendered)
	p.relocateImages(objects)
	var edited bytes.Buffer
	for _, o := range objects {
		if holdsData(o.kind()) {
			o.set("keep", "metadata", "annotations", "helm.sh/resource-policy")
		}
		edited.WriteString("---\n" + overlay.Text(o))
	}
	return edited.Bytes(), err
}

func (s *chartStep) id() string { return path.Join(s.Namespace, s.release.Name) }

func (s *chartStep) preview(ctx context.Context, c *comparison) error {
	if err := c.objects(ctx, s.before, ""); err != nil {
		return err
	}
	addOnce(&c.wanted.Releases, s.id())
	chart := s.release.Chart.Name + " " + s.release.Chart.Version
	if !slices.Contains(c.record().Releases, s.id()) {
		c.add("release", s.id(), "install "+chart)
	} else if c.changed {
		c.add("release", s.id(), "upgrade to "+chart+" with the inventory's values")
	}
	rendered, err := s.release.Preview(ctx, c.set.api.Config())
	if err != nil { // it may only need its CRDs or an earlier step; if not, the run says why
		c.add("release", s.id(), fmt.Sprintf("a dry run fails with %.300q", err.Error()))
		c.unsure = true
		return nil
	}
	objects, err := parse([]byte(rendered))
	if err != nil {
		return err
	}
	for _, o := range objects { // as Helm marks them
		o.set("Helm", "metadata", "labels", "app.kubernetes.io/managed-by")
		o.set(s.release.Name, "metadata", "annotations", "meta.helm.sh/release-name")
		o.set(s.Namespace, "metadata", "annotations", "meta.helm.sh/release-namespace")
	}
	return c.objects(ctx, objects, s.Namespace)
}

func (s *chartStep) apply(ctx context.Context, r *run) error {
	addOnce(&r.stored.Releases, s.id())
	addOnce(&r.made.Releases, s.id())
	if err := r.save(ctx); err != nil {
		return err
	}
	if err := r.objects(ctx, s.before, ""); err != nil {
		return err
	}
	installed, err := s.release.Install(ctx, r.api.Config())
	if err != nil {
		return err
	}
	objects, err := parse([]byte(installed))
	if err != nil {
		return err
	}
	for _, o := range objects {
		place, err := r.api.awaitKind(ctx, o, s.Namespace)
		if err == nil && place.Kind == kindCRD { // a later step may need it
			err = r.api.await(ctx, place, r.Timeout)
		}
		if err != nil {
			return err
		}
		place.Helm = true
		r.claim(place)
	}
	return r.save(ctx)
}

// secure labels a namespace with a Pod Security level, if there is one.
func secure(namespace object, level string) object {
	for _, mode := range []string{"enforce", "audit", "warn"} {
		if level != "" {
			namespace.set(level, "metadata", "labels", "pod-security.kubernetes.io/"+mode)
		}
	}
	return namespace
}
