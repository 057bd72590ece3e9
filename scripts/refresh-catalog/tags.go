package main

import (
	"fmt"
	"regexp"
	"slices"

	"installer/internal/catalog"
)

type tagsRow struct {
	Version catalog.Version
	catalog.Tags
}

func refreshTags(releases []release) error {
	var rows []tagsRow
	if err := readTable("tags.yaml", &rows); err != nil {
		return err
	}
	for _, r := range releases {
		row, err := tagsOf(r)
		if err != nil {
			return err
		}
		rows = append(slices.DeleteFunc(rows, func(old tagsRow) bool { return old.Version == r.version }), row)
	}
	slices.SortFunc(rows, func(a, b tagsRow) int { return a.Version.Compare(b.Version) })
	text := "# The image tags of each patch whose kubeadm was examined, oldest first. " +
		"A patch that it is not given stays as it is.\n"
	for _, row := range rows {
		text += fmt.Sprintf("- {version: %s, etcd: %s, coredns: %s, pause: %q}\n",
			row.Version, row.Etcd, row.CoreDNS, row.Pause)
	}
	return writeTable("tags.yaml", text)
}

func tagsOf(r release) (tagsRow, error) {
	row := tagsRow{Version: r.version}
	images, err := r.ask("kubeadm", "config", "images", "list", "--kubernetes-version", r.version.String())
	if err != nil {
		return row, err
	}
	for name, tag := range map[string]*string{"etcd": &row.Etcd, "coredns": &row.CoreDNS, "pause": &row.Pause} {
		found := matches(regexp.MustCompile(`(?m)^\S+/`+name+`:(\S+)$`), images)
		if len(found) != 1 {
			return row, fmt.Errorf("kubeadm %s names %d images of %s", r.version, len(found), name)
		}
		*tag = found[0]
	}
	return row, nil
}
