package plugins

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/internal/kube/object"
)

// manifestStep applies objects. A built-in plugin's has customize, and may have no source.
type manifestStep struct {
	inventory.Manifest
	// settings is all that customize reads, and reads the local files that it does.
	settings  any
	reads     []string
	customize func(*manifest)
	// timeouts holds the limits of waits that differ from the plugin's, by kind.
	timeouts map[string]time.Duration
	// webhook is the Deployment that admits the objects, where an earlier step has only just made it.
	webhook *object.Ref

	objects []object.Object
}

func (s *manifestStep) artifact() (Artifact, bool) {
	return Artifact{URL: s.Source, SHA256: s.SHA256}, inventory.IsRemote(s.Source)
}

func (s *manifestStep) inputs(*plugin) (any, error) {
	inputs := []any{s.settings, s.Content}
	sources := s.reads
	if artifact, remote := s.artifact(); remote {
		inputs = append(inputs, artifact.Key())
	} else if s.Source != "" {
		sources = append([]string{s.Source}, sources...)
	}
	for _, source := range sources {
		files, err := readLocal(source)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			inputs = append(inputs, digest(file.content))
		}
	}
	return inputs, nil
}

func (s *manifestStep) load(ctx context.Context, p *plugin) (err error) {
	files := []localFile{{"content", []byte(s.Content)}}
	if artifact, remote := s.artifact(); remote && s.SHA256 == "" {
		return diag.Refuse("no digest is pinned for %s; set sha256 beside the source, or remove the version", artifact)
	} else if remote {
		files[0].path = artifact.String()
		files[0].content, err = p.set.fetch(ctx, artifact)
	} else if s.Source != "" {
		files, err = readLocal(s.Source)
	}
	if err != nil {
		return err
	}
	m := &manifest{plugin: p}
	for _, file := range files {
		objects, err := object.Parse(file.content)
		if err = errors.Join(verify(file.content, s.SHA256), err); err != nil {
			return diag.Refuse("%s: %w", file.path, err)
		}
		m.objects = append(m.objects, objects...)
	}
	if s.customize != nil {
		s.customize(m)
	} else if len(m.objects) == 0 && s.Source != "" {
		m.err = fmt.Errorf("%s holds no objects", files[0].path)
	}
	if m.err != nil {
		return diag.Refuse("%w", m.err)
	}
	p.relocateImages(m.objects)
	s.objects = m.objects
	return nil
}

func (s *manifestStep) preview(ctx context.Context, c *comparison) error {
	return c.objects(ctx, s.objects, metav1.NamespaceDefault, false)
}

func (s *manifestStep) apply(ctx context.Context, r *run) error {
	maps.Copy(r.timeouts, s.timeouts)
	if s.webhook != nil {
		return r.admitted(ctx, *s.webhook, s.objects)
	}
	return r.objects(ctx, s.objects, metav1.NamespaceDefault)
}

type localFile struct {
	path    string
	content []byte
}

// readLocal reads the file at a path, or else the files that match it as a glob.
func readLocal(pattern string) ([]localFile, error) {
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		if paths, _ = filepath.Glob(pattern); len(paths) == 0 {
			return nil, diag.Refuse("%w", err)
		}
	}
	var files []localFile
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, diag.Refuse("%w", err)
		}
		files = append(files, localFile{path, content})
	}
	return files, nil
}
