// Package helm installs charts through Helm's SDK, which no other package imports.
package helm

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Chart is a chart's files.
type Chart struct {
	// Files holds each one's content by its path in the chart.
	Files map[string][]byte
	// Name and Version are from Chart.yaml.
	Name, Version string
}

// FromFolder reads a chart that is not packed.
func FromFolder(folder string) (*Chart, error) { return keepFiles(loader.LoadDir(folder)) }

// FromArchive reads a packed chart: a gzipped tar file, or a zip file with the chart in any folder.
func FromArchive(data []byte) (*Chart, error) {
	zipped, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return keepFiles(loader.LoadArchive(bytes.NewReader(data)))
	}
	top := ""
	for _, file := range zipped.File {
		if path.Base(file.Name) == "Chart.yaml" && (top == "" || len(file.Name) < len(top)) {
			top = file.Name
		}
	}
	if top == "" {
		return nil, errors.New("the archive has no Chart.yaml")
	}
	c := &Chart{Files: map[string][]byte{}}
	for _, file := range zipped.File {
		name, inside := strings.CutPrefix(file.Name, strings.TrimSuffix(top, "Chart.yaml"))
		if inside && !file.FileInfo().IsDir() {
			if c.Files[name], err = fs.ReadFile(zipped, file.Name); err != nil {
				return nil, err
			}
		}
	}
	return keepFiles(c.load())
}

func keepFiles(loaded *chart.Chart, err error) (*Chart, error) {
	if err != nil {
		return nil, err
	}
	c := &Chart{Files: map[string][]byte{}, Name: loaded.Name(), Version: loaded.Metadata.Version}
	for _, file := range loaded.Raw {
		c.Files[file.Name] = file.Data
	}
	for _, needed := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == needed.Name }) {
			return nil, fmt.Errorf("the chart depends on %s, which is not in its charts folder; "+
				"`helm dependency build` puts it there", needed.Name)
		}
	}
	return c, nil
}

// load parses the files anew, since Helm changes a chart that it renders.
func (c *Chart) load() (*chart.Chart, error) {
	var files []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		files = append(files, &archive.BufferedFile{Name: name, Data: c.Files[name]})
	}
	return loader.LoadFiles(files)
}

// MergeValues lays each set of values over those before it.
func MergeValues(layers ...map[string]any) map[string]any {
	merged := map[string]any{}
	for _, layer := range layers {
		merged = loader.MergeMaps(merged, layer)
	}
	return merged
}
