package preflight

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"installer/internal/component/balancer"
	"installer/internal/component/containerd"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/supply"
)

//go:embed hosts_mirrors.sh
var mirrorsScript string

// mirrorChecks gathers questions for one run of mirrorsScript, and the judgements that wait for its answers.
type mirrorChecks struct {
	questions []string
	answers   map[int]string
	handlers  []func()
}

// ask returns a function that gives the answer once there is one.
func (q *mirrorChecks) ask(kind, value string) func() string {
	number := len(q.questions)
	q.questions = append(q.questions, kind+" "+strings.ReplaceAll(value, "\n", " ")+"\n")
	return func() string { return q.answers[number] }
}

// fetch asks for a URL, and gives its HTTP status or else why there was none.
func (q *mirrorChecks) fetch(kind string, address *url.URL) func() (status int, reason string) {
	answer := q.ask(kind, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(address.String()))
	return func() (int, string) {
		code, reason, _ := strings.Cut(answer(), " ")
		status, _ := strconv.Atoi(code) // none is zero
		return status, cmp.Or(reason, "no answer")
	}
}

func (q *mirrorChecks) then(handler func()) { q.handlers = append(q.handlers, handler) }

func (q *mirrorChecks) run(ctx context.Context, h *host.Host) error {
	if len(q.questions) == 0 {
		return nil
	}
	cmd := remote.Script("mirrors", mirrorsScript)
	cmd.Stdin = []byte(strings.Join(q.questions, ""))
	output, err := h.Query(ctx, h.Outbound(cmd))
	if err != nil {
		return err
	}
	q.answers = map[int]string{}
	for line := range strings.Lines(output) {
		key, answer, _ := strings.Cut(strings.TrimSpace(line), " ")
		if number, err := strconv.Atoi(key); err == nil {
			q.answers[number] = answer
		}
	}
	for _, handler := range q.handlers {
		handler()
	}
	return nil
}

func checkMirrors(ctx context.Context, r *Report, inv *inventory.Cluster, h *host.Host) {
	// A dedicated balancer never joins, and is settled once it has been prepared.
	if state := h.Facts.State; h.Bundle != nil || state.Member() || !h.InKubernetes() && state.Format != "" {
		return
	}
	var q mirrorChecks
	files := supply.Files(h, inv)
	var err error
	if h.Facts.Has("curl") { // without it, nothing is asked anyway
		files, err = resource.Lacking(ctx, h, files...)
	}
	if err = cmp.Or(err, resource.RequireLocal(ctx, h, files...)); err != nil {
		r.Problem(h.Name, err.Error(), "")
	}
	askThirdparties(&q, r, inv, h, files)
	if repository, _ := inv.Services.Kubeadm["imageRepository"].(string); h.InKubernetes() && repository != "" {
		askRegistry(&q, inv.For(h.Node), registryOf(repository+"/pause"), func(failure string) {
			r.Problem(h.Name, failure, "open the way to it, or name a mirror in registry.endpoints")
		})
	}
	if !h.Facts.Has("curl") {
		if len(q.questions) > 0 {
			r.Warning(h.Name, "downloads and the image registry were not checked, because curl is not installed yet",
				"the run installs curl; to have them checked first, install it yourself")
		}
		q = mirrorChecks{}
	}
	if h.Facts.System().AptLists {
		askPackages(&q, r, inv, h)
	}
	if err := q.run(ctx, h); err != nil {
		r.Problem(h.Name, "the mirrors could not be checked: "+err.Error(), "")
	}
}

func askThirdparties(q *mirrorChecks, r *Report, inv *inventory.Cluster, h *host.Host, files []resource.Download) {
	for _, file := range files {
		urls := file.URLs(h.Facts.Arch)
		if len(urls) == 0 {
			continue
		}
		address, ok := webAddress(urls[0])
		if !ok {
			continue
		}
		content := q.fetch("file", address)
		checksum := content
		if checksumAddress, ok := webAddress(urls[len(urls)-1]); ok && len(urls) > 1 {
			checksum = q.fetch("file", checksumAddress)
		}
		q.then(func() {
			const fix = "check the version, and the mirror in downloads.kubernetes or services.thirdparties"
			switch status, reason := content(); {
			case lacksAuthorities(reason), strings.HasPrefix(reason, "curl: (60)") && len(inv.TrustedCAs) > 0:
				// The run installs the CAs.
			case status == 0:
				r.Problem(h.Name,
					fmt.Sprintf("cannot reach %s://%s: %s", address.Scheme, address.Host, withoutTiming(reason)),
					"open the way to it, or name a mirror in downloads.kubernetes or services.thirdparties")
			case status/100 != 2:
				r.Problem(h.Name, fmt.Sprintf("%s answers HTTP %d", shown(address), status), fix)
			default:
				if status, _ := checksum(); status/100 != 2 {
					r.Problem(h.Name, fmt.Sprintf("there is no checksum at %s.sha256", shown(address)),
						"put one there, or give sha256 for "+file.Path+" in services.thirdparties")
				}
			}
		})
	}
}

func registryOf(image string) string {
	registry, _, _ := strings.Cut(containerd.FullName(image), "/")
	return registry
}

func askRegistry(q *mirrorChecks, inv *inventory.Cluster, registry string, failed func(failure string)) {
	var tried []string
	var answers []func() (int, string)
	for _, endpoint := range containerd.Endpoints(inv.Services.CRI, registry) {
		// Where there is a mirror, it is the one that has to work.
		if address := endpoint.URL.JoinPath("/"); !endpoint.Fallback {
			tried, answers = append(tried, shown(address)), append(answers, q.fetch("registry", address))
		}
	}
	q.then(func() {
		var reasons []string
		for i, answer := range answers {
			status, reason := answer()
			if status != 0 {
				return
			}
			reasons = append(reasons, tried[i]+": "+withoutTiming(reason))
		}
		failed(fmt.Sprintf("cannot reach the image registry %s (%s)", registry, strings.Join(reasons, "; ")))
	})
}

// askPackages can only warn: the lists may be stale, and the run refreshes them.
func askPackages(q *mirrorChecks, r *Report, inv *inventory.Cluster, h *host.Host) {
	var packages []string
	if h.Is(inventory.Balancer) {
		packages = balancer.Packages(h, inv)
	}
	if h.InKubernetes() {
		packages = append(packages, "iptables")
	}
	for _, name := range packages {
		answer := q.ask("package", name)
		q.then(func() {
			if answer() == "missing" {
				r.Warning(h.Name, fmt.Sprintf("the package %s is neither installed nor in apt's lists", name),
					"add a repository that has it")
			}
		})
	}
}

// unreachable asks a host for every URL at once, and returns why for each one that fails.
func unreachable(ctx context.Context, h *host.Host, urls ...string) (map[string]error, error) {
	failures := map[string]error{}
	if h.Bundle != nil {
		return failures, nil
	}
	var q mirrorChecks
	for _, text := range urls {
		address, ok := webAddress(strings.ReplaceAll(text, "${arch}", h.Facts.Arch))
		if !ok {
			continue
		}
		answer := q.fetch("file", address)
		q.then(func() {
			switch status, reason := answer(); {
			case status/100 == 2, lacksAuthorities(reason):
			case status == 0:
				failures[text] = fmt.Errorf("cannot reach %s: %s", shown(address), withoutTiming(reason))
			default:
				failures[text] = fmt.Errorf("%s answers HTTP %d", shown(address), status)
			}
		})
	}
	return failures, q.run(ctx, h)
}

// lacksAuthorities reports whether a server answered a host that has yet to get its CA certificates.
func lacksAuthorities(reason string) bool { return strings.HasPrefix(reason, "curl: (77)") }

func webAddress(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	return address, err == nil && (address.Scheme == "http" || address.Scheme == "https")
}

// shown leaves out the parts of a URL that may be secret.
func shown(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

// withoutTiming drops curl's "after 3 ms", which would keep equal failures from being grouped.
func withoutTiming(reason string) string { return curlTiming.ReplaceAllString(reason, "") }

var curlTiming = regexp.MustCompile(`^curl: \(\d+\) | after \d+ (ms|milliseconds)`)
