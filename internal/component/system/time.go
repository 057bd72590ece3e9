package system

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed time_start.sh
var timeStartScript string

const (
	chrony          = "chrony"
	timesyncd       = "systemd-timesyncd"
	timesyncdConfig = "/etc/systemd/timesyncd.conf.d/zz-installer.conf"

	// A unit whose condition fails, as timesyncd's does in a container, is as started as it can be.
	printIdle = `
systemctl is-enabled --quiet "$1" 2>/dev/null || echo idle
systemctl is-active --quiet "$1" ||
	{ [ "$(systemctl show --property=ConditionResult --value "$1")" = no ] &&
		[ "$(systemctl show --property=ConditionTimestampMonotonic --value "$1")" != 0 ]; } || echo idle`
)

// TimeService returns the package that keeps a host's clock, or nothing if the inventory leaves that to the host.
// On a system with no timesyncd, chrony takes its servers.
func TimeService(h *host.Host, inv *inventory.Cluster) string {
	ntp, system := inv.Services.NTP, h.Facts.System()
	hasChrony := len(ntp.Chrony.Servers) > 0
	switch {
	case ntp.UsesTimesyncd() && system.HasTimesyncd && (!hasChrony || system.PrefersTimesyncd):
		return timesyncd
	case hasChrony || ntp.UsesTimesyncd():
		return chrony
	}
	return ""
}

func timeSync(h *host.Host, inv *inventory.Cluster) engine.Action {
	service, ntp, system := TimeService(h, inv), inv.Services.NTP, h.Facts.System()
	return Series(
		optional(h, chrony, service == chrony, func() engine.Action {
			if service != chrony {
				return releaseTimeService(h, system.ChronyUnit, replaceFile(h, system.ChronyConfig, ""))
			}
			config := replaceFile(h, system.ChronyConfig, renderChrony(ntp, system.ChronyDrift))
			return runTimeService(h, system.ChronyUnit, config)
		}),
		optional(h, timesyncd, service == timesyncd, func() engine.Action {
			if service != timesyncd {
				return releaseTimeService(h, timesyncd, resource.NewFiles(h, timesyncd))
			}
			file := resource.File{Path: timesyncdConfig, Content: renderTimesyncd(ntp.Timesyncd.Time)}
			return runTimeService(h, timesyncd, resource.NewFiles(h, timesyncd, file))
		}),
	)
}

// runTimeService runs a time service with its configuration. A clock that is slow to follow is a warning.
func runTimeService(h *host.Host, unit string, config engine.Action) engine.Action {
	start := func(ctx context.Context) error {
		engine.Note(ctx, "waiting for %s to set the clock", unit)
		warning, err := h.Run(ctx, remote.Script("start", timeStartScript, unit+".service"))
		if err == nil && warning != "" {
			engine.Warn(ctx, "%s", strings.TrimSpace(warning))
		}
		return resource.WithJournal(ctx, h, unit, err)
	}
	idle := h.Probe(remote.Script("idle", printIdle, unit+".service"))
	return engine.Sequence{
		notifying(h, config, engine.Change{Kind: "service", Name: unit, Summary: "restart"}, start),
		resource.When(idle.Prints,
			engine.Change{Op: engine.Add, Kind: "service", Name: unit, Summary: "enable and start"}, start),
	}
}

// releaseTimeService leaves a time service running, with the host's own settings.
func releaseTimeService(h *host.Host, unit string, config engine.Action) engine.Action {
	return notifying(h, config, engine.Change{Kind: "service", Name: unit, Summary: "restart"},
		h.Doing(remote.Script("systemctl", `! systemctl is-active --quiet "$1" || systemctl restart "$1"`, unit+".service")))
}

func renderChrony(ntp inventory.NTP, drift string) string {
	settings := ntp.Chrony
	if len(settings.Servers) == 0 {
		settings = inventory.Chrony{Makestep: "5 -1", RTCSync: true}
		for _, server := range ntp.TimesyncdServers() {
			settings.Servers = append(settings.Servers, server+" iburst")
		}
	}
	var text strings.Builder
	text.WriteString(managedHeader)
	for _, server := range settings.Servers {
		if !strings.HasPrefix(server, "server ") && !strings.HasPrefix(server, "pool ") {
			text.WriteString("server ")
		}
		text.WriteString(oneLine(server) + "\n")
	}
	fmt.Fprintf(&text, "driftfile %s\nmakestep %s\n", drift, settings.Makestep)
	if settings.RTCSync {
		text.WriteString("rtcsync\n")
	}
	return text.String()
}

func renderTimesyncd(settings map[string]any) string {
	var text strings.Builder
	text.WriteString(managedHeader + "[Time]\n")
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := fmt.Sprint(settings[key])
		if list, isList := settings[key].([]any); isList {
			value = strings.TrimSpace(fmt.Sprintln(list...))
			text.WriteString(key + "=\n") // lists add to those of earlier files unless they are emptied
		}
		text.WriteString(key + "=" + value + "\n")
	}
	return text.String()
}
