package rollout

import (
	"context"
	"encoding/json"
	"fmt"

	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/layout"
)

const recordFormat = 1

// record is what was true before a turn.
type record struct {
	Format int             `json:"format"`
	Ready  bool            `json:"ready"`
	Drains bool            `json:"drains"`
	Pods   []kube.ReadyPod `json:"pods"`
	// Undoing says that the node has failed, and is being put back.
	Undoing bool `json:"undoing,omitempty"`
}

func (t *turn) recordPath() string {
	return layout.Previous + "/" + layout.Turn + t.round.Record + "/record.json"
}

// resume reads what an interrupted run has left. If that run was putting the node back, it finishes that, and the
// turn then begins anew.
func (t *turn) resume(ctx context.Context) error {
	if t.record = (record{}); !t.pending {
		return nil
	}
	text, err := t.host.ReadFile(ctx, t.recordPath())
	if err != nil || text == "" { // the record is written before any file changes
		return err
	}
	if json.Unmarshal([]byte(text), &t.record) != nil || t.record.Format != recordFormat {
		return fmt.Errorf("%s is damaged, or a newer installer wrote it; use that one, or delete its folder", t.recordPath())
	}
	if !t.record.Undoing {
		return nil
	}
	if err := t.undo(ctx); err != nil { // the change may be what repairs the node
		engine.Warn(ctx, "%s could not be put back as it was before the interrupted run: %v", t.host.Name, err)
	} else {
		t.record, t.pending = record{}, false
	}
	t.own, err = t.action.Check(ctx)
	return err
}

func (t *turn) begin(ctx context.Context) error {
	if t.record.Format == 0 {
		if err := t.observe(ctx); err != nil {
			return err
		}
	}
	t.record.Drains = t.record.Drains || anyDrains(t.own)
	t.record.Undoing = false
	if err := t.write(ctx); err != nil || t.round.Undo == nil {
		return err
	}
	return t.save(ctx)
}

func (t *turn) write(ctx context.Context) error {
	text, err := json.Marshal(t.record)
	if err != nil {
		return err
	}
	return t.host.Write(ctx, t.recordPath(), 0o600, string(text))
}

func (t *turn) observe(ctx context.Context) error {
	if t.record = (record{Format: recordFormat}); !t.host.Facts.State.Member() {
		return nil
	}
	return t.rollout.cluster.WithAPI(ctx, func(client *kube.Client) error {
		node, err := client.Node(ctx, t.host.Name)
		if t.record.Ready = err == nil && kube.Ready(node); t.record.Ready {
			t.record.Pods, err = client.ReadyPods(ctx, t.host.Name)
		}
		return err
	})
}
