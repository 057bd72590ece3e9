package kubelet

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
	"installer/internal/resource"
)

var (
	serverLine = regexp.MustCompile(`(?m)^( +server: )(\S+)$`)
	flagsLine  = regexp.MustCompile(`(?m)^KUBELET_KUBEADM_ARGS="(.*)"$`)
)

// edit returns those of kubeadm's files that must change, each with no more changed than must be.
func edit(
	live map[string]string, configPath string, base, wanted overlay.Document, server func(string) string,
) ([]resource.File, error) {
	record, err := overlay.Parse(live[recordPath])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", recordPath, err)
	}
	config, err := overlay.Parse(live[configPath])
	if err != nil || len(config) == 0 {
		return nil, fmt.Errorf("%s is missing or is not YAML; "+
			"`kubeadm upgrade node phase kubelet-config` on the host writes it anew", configPath)
	}
	merged := func(live overlay.Document, part string) (overlay.Document, bool) {
		get := overlay.Get[overlay.Document]
		result := overlay.MergeOver(get(base, part), live, get(record, part), get(wanted, part))
		if part == "config" {
			return result, !overlay.Same(catalog.ComponentDefaults("kubelet"), live, result)
		}
		return result, overlay.Text(result) != overlay.Text(live)
	}

	var files []resource.File
	if config, differs := merged(config, "config"); differs {
		files = append(files, kubeadmFile(configPath, overlay.Text(config)))
	}
	if flags, differs := merged(parseFlags(live[flagsPath]), "flags"); differs {
		files = append(files, kubeadmFile(flagsPath, formatFlags(flags)))
	}
	if current := serverOf(live[layout.KubeletConf]); current != "" && server(current) != current {
		content := serverLine.ReplaceAllString(live[layout.KubeletConf], "${1}"+server(current))
		files = append(files, kubeadmFile(layout.KubeletConf, content))
	}
	return files, nil
}

func kubeadmFile(path, content string) resource.File {
	if path == layout.KubeletConf {
		return resource.File{Path: path, Content: content, Mode: 0o600, Secret: true}
	}
	return resource.File{Path: path, Content: content}
}

func serverOf(kubeconfig string) string {
	if match := serverLine.FindStringSubmatch(kubeconfig); match != nil {
		return match[2]
	}
	return ""
}

func parseFlags(file string) overlay.Document {
	match := flagsLine.FindStringSubmatch(file)
	if match == nil {
		return overlay.Document{}
	}
	return flagsOf(strings.Fields(match[1]))
}

func flagsOf(words []string) overlay.Document {
	flags := overlay.Document{}
	for i, word := range words {
		if flag, isFlag := strings.CutPrefix(word, "--"); isFlag {
			name, value, hasValue := strings.Cut(flag, "=")
			if !hasValue {
				value = "true"
				if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
					value = words[i+1]
				}
			}
			kubeadmconfig.AddFlag(flags, name, value)
		}
	}
	return flags
}

func formatFlags(flags overlay.Document) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range kubeadmconfig.FlagValues(flags[name]) {
			words = append(words, "--"+name+"="+value)
		}
	}
	return `KUBELET_KUBEADM_ARGS="` + strings.Join(words, " ") + "\"\n"
}

// Running is how a member's kubelet runs now.
type Running struct {
	Program string
	// Flags leaves out the one that kubeadm wrote of its own accord, which DropRetiredFlag sees to.
	Flags  overlay.Document
	Config overlay.Document
	Server string // the API server in its kubeconfig
}

const inspectScript = `
pid=$(systemctl show --property=MainPID --value kubelet.service)
[ "$pid" = 0 ] || tr '\0' ' ' <"/proc/$pid/cmdline"
printf '\0'; cat "$1"
printf '\0'; grep ' server: ' "$2"
printf '\0'; [ ! -f "$3" ] || cat "$3"`

// sandboxFlag is what kubeadm writes into its flags file for as long as the kubelet has it.
const sandboxFlag = "pod-infra-container-image"

// RetiredFlag names that flag if a minor's kubelet refuses it.
func RetiredFlag(minor catalog.Minor) string {
	removed, _ := catalog.FlagRemoved(minor, "kubelet", sandboxFlag, "")
	return removed.Name
}

// DropRetiredFlag removes it from a node. kubeadm does so only in one phase of one version.
func DropRetiredFlag(ctx context.Context, h *host.Host, minor catalog.Minor) error {
	if RetiredFlag(minor) == "" {
		return nil
	}
	expression := `s/ ?--` + sandboxFlag + `[= ][^ "]*//g`
	return h.Do(ctx, remote.Script("drop flag", `sed -i -E "$1" "$2"; sync "$2"`, expression, flagsPath))
}

// AddInstanceConfig gives a node that has skipped some minors the file that their kubeadm would have left.
func AddInstanceConfig(ctx context.Context, h *host.Host, minor catalog.Minor) error {
	if !catalog.Of(minor).UpgradeNeedsInstanceConfig {
		return nil
	}
	if content, err := h.ReadFile(ctx, instancePath); err != nil || content != "" {
		return err
	}
	return h.Write(ctx, instancePath, 0o644, kubeadmconfig.InstanceConfig)
}

// Inspect reads how the kubelet runs.
func Inspect(ctx context.Context, h *host.Host) (Running, error) {
	cmd := remote.Script("inspect kubelet", inspectScript, configPathOn(h), layout.KubeletConf, flagsPath)
	output, err := h.Query(ctx, cmd)
	if err != nil {
		return Running{}, err
	}
	commandLine, output, _ := strings.Cut(output, "\x00")
	configText, output, _ := strings.Cut(output, "\x00")
	kubeconfig, flagsFile, _ := strings.Cut(output, "\x00")
	flags := flagsOf(strings.Fields(commandLine))
	if strings.Count(commandLine, "--"+sandboxFlag) <= strings.Count(flagsFile, "--"+sandboxFlag) {
		delete(flags, sandboxFlag)
	}
	config, err := overlay.Parse(configText)
	program, _, _ := strings.Cut(commandLine, " ")
	return Running{program, flags, config, serverOf(kubeconfig)}, err
}
