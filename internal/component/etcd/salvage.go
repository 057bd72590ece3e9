package etcd

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed salvage.sh
var salvageScript string

// ErrDamaged is in the error for a member whose data is missing or unreadable.
var ErrDamaged = errors.New("etcd does not start from its data")

const badData = 65

// Salvaged says how far a member's data goes.
type Salvaged struct {
	Revision int64
	// LastWrite is when a Lease was last renewed, which happens every few seconds. It is zero if there is none.
	LastWrite time.Time
	Nodes     []string
	// Settings has the entries of the ConfigMaps kubeadm-config and kubelet-config.
	Settings map[string]string
}

// Stored is a member's data on its host, and what can read it.
type Stored struct {
	// Folder is the data folder, and Image is etcd's, as containerd names it.
	Folder, Image string
	// Prefix is the API server's --etcd-prefix.
	Prefix string
}

// salvage leaves the data alone. It must not be changing, which holds for a member that has no quorum.
func salvage(ctx context.Context, h *host.Host, data Stored, snapshot string) (found Salvaged, err error) {
	engine.Note(ctx, "replaying the log of the etcd on %s, on a copy", h.Name)
	cmd := host.TreeScript("salvage", salvageScript, data.Folder, data.Image, snapshot, data.Prefix)
	cmd.Name, cmd.Job = "replay etcd's log", restoreJob
	if err := AwaitRestore(ctx, h); err != nil {
		return found, err
	}
	output, err := h.Query(ctx, cmd)
	if exit, ended := errors.AsType[*remote.ExitError](err); ended && exit.Code == badData {
		return found, fmt.Errorf("%w:%s", ErrDamaged, resource.Indent(exit.Output))
	} else if err != nil {
		return found, err
	}
	return parseSalvaged(output)
}

func parseSalvaged(output string) (found Salvaged, err error) {
	found.Settings = map[string]string{}
	for answers := json.NewDecoder(strings.NewReader(output)); answers.More(); {
		var answer struct {
			Header struct{ Revision int64 }
			KVs    []struct{ Key, Value []byte }
		}
		if err := answers.Decode(&answer); err != nil {
			return found, fmt.Errorf("reading etcdctl's answer: %w", err)
		}
		found.Revision = cmp.Or(found.Revision, answer.Header.Revision)
		for _, kv := range answer.KVs {
			if len(kv.Value) == 0 {
				found.Nodes = append(found.Nodes, path.Base(string(kv.Key)))
			}
			stored, _, _ := scheme.Codecs.UniversalDeserializer().Decode(kv.Value, nil, nil) // it may be encrypted
			switch object := stored.(type) {
			case *coordinationv1.Lease:
				found.LastWrite = ptr.Deref(object.Spec.RenewTime, metav1.MicroTime{}).UTC()
			case *corev1.ConfigMap:
				maps.Copy(found.Settings, object.Data)
			}
		}
	}
	if found.Revision == 0 {
		return found, errors.New("etcdctl printed no revision")
	}
	return found, nil
}

// Extent says in words how far the data goes.
func (s Salvaged) Extent() string {
	if s.LastWrite.IsZero() {
		return fmt.Sprintf("revision %d", s.Revision)
	}
	return fmt.Sprintf("revision %d, of about %s", s.Revision, s.LastWrite.Format(time.RFC3339))
}

// salvagedPath is in the host's folder of records, since /run and /tmp may be memory.
const salvagedPath = layout.State + "/salvaged.db"

// Salvage takes a snapshot of a member that has no quorum, and need not run. SendSalvaged must follow.
func Salvage(ctx context.Context, h *host.Host, data Stored) (Salvaged, error) {
	return salvage(ctx, h, data, salvagedPath)
}

// SendSalvaged streams that snapshot, and leaves nothing of it on the host.
func SendSalvaged(ctx context.Context, h *host.Host, w io.Writer) error {
	check, cmd := newVerifier(), remote.Script("send the snapshot", `exec <"$1"; rm -f -- "$1"; cat`, salvagedPath)
	cmd.Stdout = io.MultiWriter(check, w)
	if _, err := h.Query(ctx, cmd); err != nil {
		return err
	}
	return check.result()
}

// DropSalvaged deletes a snapshot that is not wanted.
func DropSalvaged(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Command("rm", "-f", "--", salvagedPath))
}
