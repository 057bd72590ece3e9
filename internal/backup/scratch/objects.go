package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.etcd.io/etcd/server/v3/storage/mvcc"

	"installer/internal/backup"
	"installer/internal/diag"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// stored is an object as etcd has it.
type stored struct {
	resource, namespace, name string
	key                       string
	value                     []byte
}

func (s stored) String() string { return s.resource + " " + path.Join(s.namespace, s.name) }

// renamed has the resources whose keys are older than their names.
var renamed = map[string]string{
	"minions": "nodes", "controllers": "replicationcontrollers", "ingress": "ingresses",
	"services/specs": "services", "services/endpoints": "endpoints",
}

// internal are what the API server keeps for itself, and does not serve.
var internal = []string{"masterleases", "peerserverleases", "ranges"}

// locate reads a key without its prefix: [GROUP/]RESOURCE/[NAMESPACE/]NAME. Only groups have dots.
func locate(key string) (s stored, isObject bool) {
	parts := strings.Split(key, "/")
	s.resource, parts = parts[0], parts[1:]
	if len(parts) > 1 && strings.Contains(s.resource, ".") {
		s.resource, parts = parts[0]+"."+s.resource, parts[1:]
	} else if len(parts) > 1 && s.resource == "services" {
		s.resource, parts = s.resource+"/"+parts[0], parts[1:]
	}
	s.resource = cmp.Or(renamed[s.resource], s.resource)
	if len(parts) > 1 {
		s.namespace, parts = parts[0], parts[1:]
	}
	s.name = strings.Join(parts, "/")
	return s, s.name != "" && !slices.Contains(internal, s.resource)
}

func etcdPrefix(archive *backup.Archive) (string, error) {
	config, err := kubeadmconfig.ParseCluster(archive.ClusterConfiguration)
	if err != nil {
		return "", backup.Unfit(archive.Path, err)
	}
	flags := config.Flags(kubeadmconfig.Component{Path: []string{"apiServer"}})
	prefix := cmp.Or(overlay.Get[string](flags, "etcd-prefix"), "/registry")
	return strings.TrimSuffix(path.Join("/", prefix), "/") + "/", nil
}

// visitObjects restores a backup, and visits all its objects.
func visitObjects(ctx context.Context, archive *backup.Archive, visit func(stored)) error {
	prefix, err := etcdPrefix(archive)
	if err != nil {
		return err
	}
	found := false
	err = withEtcd(ctx, archive, func(store mvcc.ReadView) error {
		return each(ctx, store, prefix, func(key string, value []byte) {
			if s, isObject := locate(strings.TrimPrefix(key, prefix)); isObject {
				s.key, s.value, found = key, value, true
				visit(s)
			}
		})
	})
	if err == nil && !found {
		return diag.Refuse("the snapshot in %s has no objects under %s", archive.Path, prefix)
	}
	return err
}

// faults are objects that cannot be read.
type faults []error

func (f *faults) add(s stored, err error) { *f = append(*f, fmt.Errorf("  %s: %w", s, err)) }

func (f faults) err(archive *backup.Archive) error {
	const shown = 20
	if len(f) == 0 {
		return nil
	}
	some := errors.Join(f[:min(len(f), shown)]...)
	if len(f) > shown {
		some = fmt.Errorf("%w\n  and %d more", some, len(f)-shown)
	}
	return fmt.Errorf("%s has objects that cannot be read:\n%w", archive.Path, some)
}
