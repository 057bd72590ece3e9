package containerd

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed state.sh
var stateScript string

// ArchiveBytes is the room that the archive and runc take, packed and unpacked, generously.
const ArchiveBytes = 256 << 20

// State is a host's containerd as it is.
type State struct {
	Version catalog.Containerd
	Active  bool
	// Local says that the program is in /usr/local, where it hides any package's.
	Local bool
	// Staged says that an upgrade has fetched the archive, and Moving that putting it in place is unfinished.
	Staged, Moving bool

	readOnly  bool
	freeBytes int64    // under /usr/local; negative if unknown
	starters  []string // files of the unit that start another program than the archive's
	config    string
}

// Inspect reads a host's State in one round trip.
func Inspect(ctx context.Context, h *host.Host) (State, error) {
	program := h.Program(name)
	output, err := h.Query(ctx, remote.Script("containerd-state", stateScript,
		program.Executable, program.Service+".service", program.Config, stagedPath(archivePath), layout.Previous+"/"+name))
	s := State{freeBytes: -1}
	output, s.config, _ = strings.Cut("\n"+output, "\nconfig\n")
	for line := range strings.Lines(output) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "version":
			s.Version = catalog.ContainerdIn(value)
		case "active":
			s.Active = true
		case "local":
			s.Local = true
		case "staged":
			s.Staged = true
		case "saved":
			s.Moving = s.Staged
		case "read-only":
			s.readOnly = true
		case "free-kb":
			if free, err := strconv.ParseInt(value, 10, 64); err == nil {
				s.freeBytes = free << 10
			}
		case "starts":
			s.starters = append(s.starters, value)
		}
	}
	return s, err
}

// Obstacle is a reason why the archive cannot serve a host.
type Obstacle struct{ Message, Fix string }

// MoveObstacles returns what keeps the archive from taking over with the configuration that the host has.
func (s State) MoveObstacles() []Obstacle {
	var config table
	if err := toml.Unmarshal([]byte(s.config), &config); err != nil {
		return append(s.hostObstacles(),
			Obstacle{configPath + " cannot be read: " + err.Error(), "`installer apply` writes it anew"})
	}
	return append(s.hostObstacles(), unsupportedSettings(config, ArchiveVersion())...)
}

// InstallObstacles returns what keeps the archive from serving a new node.
func (s State) InstallObstacles(h *host.Host, inv *inventory.Cluster) []Obstacle {
	config, _ := expand(inv.For(h.Node).Services.CRI.Config) // Service reports settings that cannot be read
	found := append(s.hostObstacles(), unsupportedSettings(config, ArchiveVersion())...)
	if Renamed(h, inv) {
		found = append(found, Obstacle{
			"services.packages.associations.containerd names a program, service or file that upstream's archive does not have",
			"give package_name there too",
		})
	}
	return found
}

func (s State) hostObstacles() (found []Obstacle) {
	if s.readOnly {
		found = append(found, Obstacle{"/usr/local is read-only, and containerd's archive goes there", "make it writable"})
	}
	if s.freeBytes >= 0 && s.freeBytes < ArchiveBytes && !s.Moving {
		message := fmt.Sprintf("/usr/local has %d MiB free, and containerd's archive needs %d",
			s.freeBytes>>20, ArchiveBytes>>20)
		found = append(found, Obstacle{message, "free some space"})
	}
	for _, file := range s.starters {
		message := file + " starts another containerd than the archive's " + programPath
		found = append(found, Obstacle{message, "take its ExecStart out, or remove the file"})
	}
	return found
}
