package plugins

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/diag"
	"installer/internal/kube"
	"installer/internal/kube/object"
)

const (
	// recordsName is a Secret in kube-system with a key for each plugin. Saved variables may be secret.
	recordsName  = "installer-plugins"
	recordSuffix = ".json"
	recordFormat = 1
)

// record is what a plugin has put into the cluster and onto hosts. A thing is recorded before it is made.
type record struct {
	Format   int    `json:"format"`
	Network  bool   `json:"network,omitempty"`
	Priority int    `json:"priority"`
	Version  string `json:"version,omitempty"`
	// Inputs is a digest of all that went into the last run, and is empty until that has ended.
	Inputs string `json:"inputs,omitempty"`
	// Ran says that some run has ended.
	Ran      bool     `json:"ran,omitempty"`
	Objects  []owned  `json:"objects,omitempty"`
	Releases []string `json:"releases,omitempty"` // namespace/name
	Files    []string `json:"files,omitempty"`    // host:path
	// FoundReleases are those of Releases that were there before the plugin.
	FoundReleases []string `json:"found_releases,omitempty"`
	// Traced says that Found is known for releases and their objects. Set.trace works it out where it is not.
	Traced bool `json:"traced,omitempty"`
	// Variables are those of out_vars, and Generated the keys that a built-in plugin has made for itself.
	Variables map[string]string `json:"variables,omitempty"`
	Generated map[string]string `json:"generated,omitempty"`
	// Routing is what Calico was last given. An earlier release has not recorded it.
	Routing *calicoRouting `json:"routing,omitempty"`
}

func (r *record) find(o owned) *owned {
	if i := slices.IndexFunc(r.Objects, o.Is); i >= 0 {
		return &r.Objects[i]
	}
	return nil
}

// put adds an object, in place of what the record has of it.
func (r *record) put(o owned) { r.Objects = append(slices.DeleteFunc(r.Objects, o.Is), o) }

func (r *record) addRelease(release string, found bool) {
	addOnce(&r.Releases, release)
	if found {
		addOnce(&r.FoundReleases, release)
	}
}

// clone returns the record's objects, releases and files.
func (r *record) clone() *record {
	return &record{Objects: slices.Clone(r.Objects), Releases: slices.Clone(r.Releases), Files: slices.Clone(r.Files)}
}

// within reports whether another record has all of this one's objects, releases and files.
func (r *record) within(other *record) bool {
	return !slices.ContainsFunc(r.Objects, func(o owned) bool { return other.find(o) == nil }) &&
		!slices.ContainsFunc(r.Releases, func(id string) bool { return !slices.Contains(other.Releases, id) }) &&
		!slices.ContainsFunc(r.Files, func(file string) bool { return !slices.Contains(other.Files, file) })
}

func readRecords(ctx context.Context, client *kube.Client) (map[string]*record, error) {
	records := map[string]*record{}
	stored, err := client.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, recordsName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return records, nil
	} else if err != nil {
		return nil, err
	}
	for key, data := range stored.Data {
		name, r := strings.TrimSuffix(key, recordSuffix), &record{}
		if err := json.Unmarshal(data, r); r.Format > recordFormat {
			return nil, diag.Refuse("a newer installer has recorded the plugin %s, in format %d; use that installer",
				name, r.Format)
		} else if err != nil {
			return nil, fmt.Errorf("reading %s in the Secret kube-system/%s: %w", key, recordsName, err)
		}
		records[name] = r
	}
	return records, nil
}

// writeRecord stores a plugin's record, or deletes it if it is nil.
func writeRecord(ctx context.Context, client *kube.Client, name string, r *record) error {
	var data []byte
	if r != nil {
		r.Format = recordFormat
		data = object.Encode(r)
	}
	secrets, content := client.CoreV1().Secrets(metav1.NamespaceSystem), map[string][]byte{name + recordSuffix: data}
	patch := object.Encode(fields{"data": content})
	_, err := secrets.Patch(ctx, recordsName, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		if r == nil {
			return nil
		}
		first := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: recordsName}, Data: content}
		_, err = secrets.Create(ctx, first, metav1.CreateOptions{})
	}
	return err
}
