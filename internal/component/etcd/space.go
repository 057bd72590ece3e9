package etcd

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

const (
	defaultQuota  = 2 << 30
	defragSeconds = "900"
)

var quotaFlag = regexp.MustCompile(`(?m)^[^#\n]*--quota-backend-bytes=([1-9]\d*)`)

// ReadQuotas takes from their manifests the quotas of the members that are too old to tell theirs.
func (c Cluster) ReadQuotas(ctx context.Context) error {
	for i, m := range c.Members {
		if m.Version == "" || m.QuotaBytes > 0 {
			continue
		}
		manifest, err := m.Host.ReadFile(ctx, manifestFile)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Host.Name, err)
		}
		c.Members[i].QuotaBytes = defaultQuota
		for _, flag := range quotaFlag.FindAllStringSubmatch(manifest, -1) {
			c.Members[i].QuotaBytes, _ = strconv.ParseInt(flag[1], 10, 64) // etcd runs with it
		}
	}
	return nil
}

// FreeBytes returns the room on the disk that has the member's data.
func FreeBytes(ctx context.Context, h *host.Host) (int64, error) {
	_, folder, err := Manifest(ctx, h)
	if err != nil {
		return 0, err
	}
	output, err := h.Query(ctx, remote.Script("free space", `df -P -B 1 -- "$1" | awk 'NR == 2 { print $4 }'`, folder))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(output), 10, 64)
}

// Compact drops all history but the present revision, on every member. Watchers that are behind list again.
func Compact(ctx context.Context, h *host.Host) error {
	status, err := Status(ctx, h)
	if err != nil {
		return err
	}
	request := fmt.Sprintf(`{"revision":"%d","physical":true}`, status.Revision)
	output, err := h.Run(ctx, local(h).request("/v3/kv/compaction", request, defragSeconds))
	if err = decode(output, err, &struct{}{}); err != nil && strings.Contains(err.Error(), "has been compacted") {
		return nil
	}
	return err
}

// Defragment rewrites the database of the host's member, which serves nobody meanwhile.
func Defragment(ctx context.Context, h *host.Host) error {
	cmd := local(h).request("/v3/maintenance/defragment", "{}", defragSeconds)
	cmd.Job = "etcd-defrag"
	if err := h.Do(ctx, remote.AwaitJob(cmd.Job)); err != nil { // an earlier run's result must not pass for this one's
		return err
	}
	output, err := h.Run(ctx, cmd)
	return decode(output, err, &struct{}{})
}

// ClearNoSpace lowers that alarm for each member that has raised it.
func ClearNoSpace(ctx context.Context, h *host.Host) error {
	const path = "/v3/maintenance/alarm"
	var raised struct {
		Alarms []struct{ MemberID, Alarm string }
	}
	err := local(h).read(ctx, path, `{"action":"GET"}`, &raised)
	for _, alarm := range raised.Alarms {
		if err == nil && alarm.Alarm == NoSpace {
			err = local(h).write(ctx, path,
				fmt.Sprintf(`{"action":"DEACTIVATE","memberID":%q,"alarm":%q}`, alarm.MemberID, NoSpace))
		}
	}
	return err
}

// Store is the cluster's etcd as a control plane reaches it. External is nil if the host has a member.
type Store struct {
	Host     *host.Host
	External *inventory.ExternalEtcd
}

// EachValue calls visit for every key below a prefix that ends with a slash.
func (s Store) EachValue(ctx context.Context, prefix string, visit func(key string, value []byte)) error {
	g := local(s.Host)
	if s.External != nil {
		g = externalGateway(s.Host, *s.External, cmp.Or(slices.Concat(s.External.HTTPEndpoints, s.External.Endpoints)...))
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for from, end := prefix, strings.TrimSuffix(prefix, "/")+"0"; ; {
		var page struct {
			KVs  []struct{ Key, Value []byte }
			More bool
		}
		request := fmt.Sprintf(`{"key":%q,"range_end":%q,"limit":"200"}`, encode(from), encode(end))
		output, err := s.Host.Query(ctx, g.request("/v3/kv/range", request, defragSeconds))
		if err := decode(output, err, &page); err != nil {
			return err
		}
		for _, kv := range page.KVs {
			visit(string(kv.Key), kv.Value)
			from = string(kv.Key) + "\x00"
		}
		if !page.More {
			return nil
		}
	}
}
