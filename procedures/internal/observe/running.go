package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/preflight"
)

// ConfigCopy holds the cluster's kubeadm configuration on each control plane, for a repair with the API down.
const ConfigCopy = layout.State + "/cluster-configuration.yaml"

func (s *Snapshot) readCluster(ctx context.Context, why purpose, report *preflight.Report) error {
	if down := awaitAPI(ctx, s.Cluster, 30*time.Second); down != nil {
		return s.readWithoutAPI(ctx, down)
	}
	live, err := s.ReadLive(ctx)
	if s.CutOff = apierrors.IsNotFound(err) || apierrors.IsForbidden(err); s.CutOff {
		return s.readWithoutAPI(ctx, err)
	} else if err != nil {
		return err
	}
	if err := s.useRunningVersion(live.Version); err != nil {
		return err
	}
	s.Live, s.Unlisted = live, unlistedNodes(s.Inventory, live)
	if err := s.layOver(ctx, live.Stored); err != nil {
		return err
	}
	report.Merge(preflight.Identities(s.Cluster, live))
	s.checkNewBalancers(report)
	s.checkPolicyFlags(report)
	if listed := s.With(inventory.ControlPlane); s.Config.Endpoint() == "" && len(cluster.Members(listed)) < len(listed) {
		report.Problem("",
			"the cluster was made without a controlPlaneEndpoint, so kubeadm cannot add a control plane to it", "")
	}
	if why == forPlan {
		return s.checkAdoption(ctx, report.Warning)
	}
	return s.checkAdoption(ctx, report.Problem)
}

// readWithoutAPI goes by a control plane's copy of the configuration, so that what stopped the API can be repaired.
func (s *Snapshot) readWithoutAPI(ctx context.Context, down error) error {
	h := s.ControlPlanes()[0]
	manifests, err := controlplane.Live(ctx, h)
	if err != nil {
		return errors.Join(down, err)
	}
	text, err := h.ReadFile(ctx, ConfigCopy)
	if err != nil || text == "" {
		return errors.Join(down, err)
	}
	copied, err := kubeadmconfig.ParseCluster(text)
	if err != nil {
		return errors.Join(down, err)
	}
	engine.Warn(ctx, "%v; going by the configuration last applied to %s", down, h.Name)
	versions := Versions(manifests)
	if len(versions) == 0 {
		return fmt.Errorf("%w, and no manifest on %s tells the cluster's version", down, h.Name)
	}
	if err := s.useRunningVersion(versions[0]); err != nil {
		return err
	}
	copied, _ = copied.PreparedFor(s.Inventory) // it may be from before an upgrade
	mark, err := h.ReadFile(ctx, layout.Inherited)
	if err != nil {
		return errors.Join(down, err)
	}
	return s.layOver(ctx, settings.Stored{Cluster: copied.At(versions[0]), Inherited: mark != ""})
}

// Versions returns those of a control plane's API server, controller-manager and scheduler whose tag is one.
func Versions(manifests map[string]controlplane.Manifest) (versions []catalog.Version) {
	for _, component := range controlplane.Names()[1:] {
		if version, _, err := catalog.ParseVersion(manifests[component].Tag()); err == nil {
			versions = append(versions, version)
		}
	}
	return versions
}

// layOver settles the configuration to reach: the cluster's own, with the inventory over it.
func (s *Snapshot) layOver(ctx context.Context, stored settings.Stored) error {
	if err := endpoint.RequireMode(s.Inventory, stored.Cluster); err != nil {
		return err
	}
	if err := s.readInherited(ctx, stored); err != nil {
		return err
	}
	stored = stored.After(s.Takeover)
	if err := s.keepMounts(ctx, stored); err != nil {
		return err
	}
	s.Inventory, s.Applied = stored.KeepLiveValues(s.Inventory), stored.Cluster
	var refusals []string
	if s.Config, refusals = stored.Wanted(s.Inventory); len(refusals) > 0 {
		return diag.Refuse("%s", strings.Join(refusals, "\n"))
	}
	if repository := s.Config.Get("imageRepository"); s.Inherited() && repository != s.Applied.Get("imageRepository") {
		engine.Warn(ctx, "adopted nodes take their pause image from %s only if containerdConfig has sandbox_image",
			repository)
	}
	return nil
}

// ErrNewerVersion is in the refusal of an inventory that names a later version than the cluster runs.
var ErrNewerVersion = errors.New("`installer upgrade` changes a cluster's version")

// useRunningVersion refuses an inventory that names another version than the cluster runs, unless an unfinished
// upgrade is on its way there.
func (s *Snapshot) useRunningVersion(running catalog.Version) error {
	hops := s.record.Upgrade.Hops
	switch asked := s.Inventory.Version; {
	case !namesAnother(s.Inventory, running):
		return s.Use(running)
	case len(hops) > 0 && !namesAnother(s.Inventory, hops[len(hops)-1]):
		inv, err := s.Passing(running)
		if err == nil {
			s.Inventory = inv
		}
		return err
	case asked.Compare(running) < 0:
		return fileIsBehind(running, asked)
	default:
		return diag.Refuse("the cluster runs %s and %s says %s; %w", running, VersionKey, asked, ErrNewerVersion)
	}
}

// refuseUnsafeMove keeps /etc/hosts from sending every node to an address where this cluster's API does not answer.
func (s *Snapshot) refuseUnsafeMove(ctx context.Context, why purpose) error {
	name, port := endpoint.Split(s.Config)
	var wanted, current netip.Addr
	for address, names := range s.Inventory.Services.EtcHosts {
		if slices.Contains(names, name) {
			wanted, _ = netip.ParseAddr(address) // enrichment has checked it
		}
	}
	if !wanted.IsValid() {
		return nil
	}
	// One control plane that agrees is enough: the others have drifted, or a move was interrupted.
	for _, h := range s.ControlPlanes() {
		addresses, err := h.Resolve(ctx, name)
		if err != nil || slices.Contains(addresses, wanted) {
			return err
		}
		current = cmp.Or(current, cmp.Or(addresses...))
	}
	if !current.IsValid() {
		return nil
	}
	const keys = "check control_plain.internal and vrrp_ips"
	move := fmt.Sprintf("the nodes reach the API, %s, at %s, and the inventory moves it to %s", name, current, wanted)
	if why == forInstall {
		return diag.Refuse("%s; %s, and if the move is meant, use `installer apply`", move, keys)
	}
	if err := cluster.Ready(ctx, s.ControlPlanes()[0], net.JoinHostPort(wanted.String(), port)); err != nil {
		return diag.Refuse("%s, where it does not answer: %w\n%s. To move it, first apply with control_plain.internal set "+
			"to %s and the new VIP or balancer beside the old one; then set it to %s and apply again",
			move, err, keys, current, wanted)
	}
	return nil
}
