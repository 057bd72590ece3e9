package host

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/distro"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/remote"
)

//go:embed facts.sh
var factsScript string

// Family is a group of distributions that share a package manager.
type Family = distro.Family

// The families that code outside distro names. A host of no known family has an empty one.
const (
	Debian = distro.Debian
	RHEL   = distro.RHEL
)

// Facts are what a host is, read in one round trip.
type Facts struct {
	OS, OSVersion      string // ID and VERSION_ID of os-release
	Family             Family
	Arch               string // as Go names it, or as uname does if we have no build for it
	Kernel             string
	BootID             string
	Staged             []string // the versions whose programs an upgrade has fetched
	MidUpgrade         bool     // its kubelet's upgrade has begun, and the node has yet to pass its tests
	BootToLeave        string   // the BootID that an unfinished rolling reboot has recorded
	CPUs               int
	CPULacks           []string // which of the flags of x86-64-v2 an amd64 processor does not have
	MemoryBytes        int64
	FreeBytes          int64 // under /var/lib
	CgroupV1           bool
	Systemd            bool
	StubResolver       bool     // /etc/resolv.conf points at systemd-resolved, which pods cannot reach
	LocalResolver      bool     // /etc/resolv.conf names a loopback address, that one or any other
	StubSetAside       bool     // so does the one that ours replaced
	Programs           []string // which of those that facts.sh names are there
	SELinuxLoaded      bool     // enforcing or permissive
	SELinuxConfig      bool     // installed
	AppArmor           bool
	Features           []string // the optional parts of host preparation that we have set up here
	Firewalls          []string // which of firewalld and ufw are active
	CloudInitHosts     bool     // cloud-init writes /etc/hosts anew at each boot
	EtcdFolders        []string // those that hold the data of an etcd, whoever's it is
	EtcdPodFolder      string   // the data folder of the static Pod etcd
	EtcdPeerKey        bool     // kubeadm makes one only for an etcd on this host
	ProgramPaths       []string // where an inherited host has kubelet, kubeadm and kubectl
	KubeletCommand     []string // the command line of an inherited host's kubelet
	Trusted            []string // the CADigest of each certificate in ca.crt
	Fence              Fence
	Rotation, Recovery string      // the journals, which package operation reads
	Retired            pki.Retired // only a control plane has the list
	Addresses          []Address
	Listeners          []Listener
	NoDefaultRoute     []string // the IP families, "4" and "6", that have none
	Routes             []string // the destinations that those families do have
	// ClockAhead is how far the host's clock is ahead of ours, give or take ClockError.
	ClockAhead, ClockError time.Duration
	State                  State

	inheritedAs string
}

// Address is an address on a network interface.
type Address struct {
	Interface string
	Prefix    netip.Prefix
}

// Listener is a listening TCP socket.
type Listener struct {
	Address netip.AddrPort // unspecified for all addresses
	Process string
}

// State is what a host holds of a cluster.
type State struct {
	Format      string // version of the records in layout.State; empty if we never worked here
	Cluster     string // the cluster that we prepared the host for
	Joining     string // "init" or "join" while that kubeadm command has begun and not finished
	CA          string // see CADigest; empty if the host has no CA
	KubeletConf bool
	AdminConf   bool
	EtcdData    bool // of the cluster's etcd, or on a control plane, of any that is in its way
	// Inherited says that another tool has put the host in service. It then keeps what the inventory does not mention.
	Inherited bool
}

// Restoring is State.Joining from the time that a restore stops a host until it is back in the cluster.
const Restoring = "restore"

// Fenced is State.Joining for a control plane that still has the data from before a recovery. No file says it.
const Fenced = "fenced"

// Fence is a host's copy of the list of control planes that a recovery has left behind. The highest Serial counts.
type Fence struct {
	Serial int
	Names  []string
}

// SharesCA reports whether two hosts have the same CA, or are a step apart in its rotation.
func (f Facts) SharesCA(other Facts) bool {
	return f.State.CA == other.State.CA ||
		slices.Contains(f.Trusted, other.State.CA) || slices.Contains(other.Trusted, f.State.CA)
}

// Member reports whether the host has finished joining a cluster.
func (s State) Member() bool { return s.KubeletConf && s.Joining == "" }

// Fresh reports whether the host holds nothing of any cluster.
func (s State) Fresh() bool {
	return !s.KubeletConf && !s.AdminConf && !s.EtcdData && s.CA == "" && s.Joining == ""
}

// Has reports whether one of the programs that Facts looks for is there.
func (f Facts) Has(program string) bool { return slices.Contains(f.Programs, program) }

// System returns what is particular to the host's distribution.
func (f Facts) System() distro.System { return distro.Of(f.Family, f.OS, f.OSVersion) }

// Release returns the host's key in the inventory's sections by system. An unknown release takes the nearest one's.
func (f Facts) Release() string { return f.System().Release }

// SampleFacts returns the facts of distro.Samples: one system for each set of package names.
func SampleFacts() (all []Facts) {
	for _, s := range distro.Samples() {
		all = append(all, Facts{OS: s.OS, OSVersion: s.Version, Family: s.Family})
	}
	return all
}

// Lookup returns the interface and subnet that hold an address.
func (f Facts) Lookup(ip netip.Addr) (Address, bool) {
	for _, address := range f.Addresses {
		if address.Prefix.Addr() == ip {
			return address, true
		}
	}
	return Address{}, false
}

// HasRoute reports whether the host has some route to an address.
func (f Facts) HasRoute(ip netip.Addr) bool {
	family := "6"
	if ip.Is4() {
		family = "4"
	}
	return !slices.Contains(f.NoDefaultRoute, family) || slices.ContainsFunc(f.Routes, func(route string) bool {
		prefix, err := netip.ParsePrefix(route)
		return route == ip.String() || err == nil && prefix.Contains(ip)
	})
}

// Gather reads the host's facts.
func (h *Host) Gather(ctx context.Context) error {
	asked := time.Now()
	output, err := h.Query(ctx, remote.Script("facts", factsScript, layout.State, h.etcdFolder))
	if err != nil {
		return err
	}
	h.Facts, err = parseFacts(output, asked, time.Since(asked))
	h.Facts.State.Inherited = h.Facts.inheritedAs != "" && (h.Facts.inheritedAs != asBalancer || !h.InKubernetes())
	if !h.Is(inventory.ControlPlane) && h.OwnEtcdFolder("") == "" {
		h.Facts.State.EtcdData = false
	}
	return err
}

// GatherWithEtcdIn is Gather for a host whose etcd is given a folder other than kubeadm's usual one.
func (h *Host) GatherWithEtcdIn(ctx context.Context, folder string) error {
	h.etcdFolder = folder
	return h.Gather(ctx)
}

func parseFacts(output string, asked time.Time, took time.Duration) (Facts, error) {
	lines := map[string][]string{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		lines[key] = append(lines[key], value)
	}
	has := func(key string) bool { return len(lines[key]) > 0 }
	text := func(key string) string { return strings.Join(lines[key], " ") }
	var invalid error
	number := func(key string) float64 {
		value, err := strconv.ParseFloat(text(key), 64)
		if err != nil {
			invalid = fmt.Errorf("reading the host's %s: %w", key, err)
		}
		return value
	}
	facts := Facts{
		OS: text("os"), OSVersion: text("os-version"),
		Family: distro.Identify(strings.Fields(text("os") + " " + text("os-like"))...),
		Arch:   strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(text("machine")),
		Kernel: text("kernel"), BootID: text("boot-id"), BootToLeave: text("reboot"),
		MidUpgrade: has("mid-upgrade"), Staged: lines["staged"],
		CPUs: int(number("cpus")), CPULacks: lines["cpu-lacks"],
		MemoryBytes: int64(number("memory-kb")) << 10, FreeBytes: int64(number("free-kb")) << 10,
		CgroupV1: has("cgroup-v1"), Systemd: has("systemd"), Programs: lines["program"], Features: lines["feature"],
		StubResolver: has("stub-resolver"), LocalResolver: has("local-resolver"), StubSetAside: has("stub-set-aside"),
		SELinuxLoaded: has("selinux-loaded"), SELinuxConfig: has("selinux-config"), AppArmor: has("apparmor"),
		Firewalls: lines["firewall"], CloudInitHosts: has("cloud-init-hosts"),
		EtcdFolders: lines["etcd-data"], EtcdPodFolder: text("etcd-pod-folder"), EtcdPeerKey: has("etcd-peer-key"),
		Addresses: parseAddresses(lines["address"]), Listeners: parseListeners(lines["listener"]),
		ProgramPaths: lines["program-path"], KubeletCommand: strings.Fields(text("kubelet-command")),
		Retired: lines["retired"], Rotation: text("rotation.json"), Recovery: text("recovery.json"),
		NoDefaultRoute: lines["no-default-route"], Routes: lines["route"],
		ClockAhead: time.UnixMilli(int64(number("time") * 1000)).Sub(asked.Add(took / 2)), ClockError: took / 2,
		State: State{
			Format: text("format"), Cluster: text("cluster"), Joining: text("joining"),
			KubeletConf: has("kubelet-conf"), AdminConf: has("admin-conf"), EtcdData: has("etcd-data"),
		},
	}
	facts.inheritedAs = cmp.Or(text("inherited"), facts.servesWithoutUs())
	if has("ca") {
		facts.State.CA, facts.Trusted = pki.CADigest(text("ca")), pki.CADigests(text("ca"))
	}
	if has("fenced") {
		serial, names, _ := strings.Cut(text("fenced"), " ")
		facts.Fence.Serial, _ = strconv.Atoi(serial) // a copy that is damaged counts as the oldest
		facts.Fence.Names = strings.Fields(names)
	}
	return facts, invalid
}

func parseAddresses(lines []string) []Address {
	var addresses []Address
	for _, line := range lines {
		device, address, _ := strings.Cut(line, " ")
		if ip, err := netip.ParseAddr(address); err == nil { // a point-to-point address has no prefix length
			addresses = append(addresses, Address{device, netip.PrefixFrom(ip, ip.BitLen())})
		} else if prefix, err := netip.ParsePrefix(address); err == nil {
			addresses = append(addresses, Address{device, prefix})
		}
	}
	return addresses
}

// parseListeners reads lines such as `127.0.0.53%lo:53 users:(("systemd-resolve",pid=1,fd=2))`.
func parseListeners(lines []string) []Listener {
	var listeners []Listener
	for _, line := range lines {
		socket, users, _ := strings.Cut(line, " ")
		colon := strings.LastIndex(socket, ":")
		port, err := strconv.ParseUint(socket[colon+1:], 10, 16)
		if err != nil || colon < 0 {
			continue
		}
		name, _, _ := strings.Cut(socket[:colon], "%")
		ip, err := netip.ParseAddr(strings.Trim(name, "[]"))
		if err != nil { // "*"
			ip = netip.IPv6Unspecified()
		}
		_, process, _ := strings.Cut(users, `"`)
		process, _, _ = strings.Cut(process, `"`)
		listeners = append(listeners, Listener{netip.AddrPortFrom(ip.Unmap(), uint16(port)), process})
	}
	return listeners
}
