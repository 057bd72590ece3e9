// Package enrichment turns a cluster.yaml into an inventory with every default filled in. It uses no network.
// Load runs the stages in defaults*.go, renders the templates, validates against the schema, and then runs check*.go.
package enrichment

import (
	"os"
	"strings"
	"sync"
	"time"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/secret"
	"installer/schema"
)

// Options changes how a file is read.
type Options struct {
	// Env is what templates see as env. If it is nil, they see the process's environment.
	Env map[string]string
	// Version, if set, takes the place of the file's kubernetesVersion.
	Version *catalog.Version
	// Passing says that Version is one that an upgrade starts from or passes through. The gates, flags and fields that it
	// does not know are then left out instead of refused.
	Passing bool
	// Provisional is Passing for a file that names no version, when the cluster has yet to tell which it runs.
	Provisional bool
	// Today, if set, earns a version whose support has ended a warning.
	Today time.Time
	// Rescue reads the file for backup or restore, which must work with any file that an earlier release accepted.
	Rescue bool
	// Rebuild says, with Rescue, that hosts are to be built from the file, so that less of it can be done without.
	Rebuild bool
	// LocalFiles has the files that the inventory names on this machine looked for, as validate does.
	LocalFiles bool
	// SecretFiles, if set, is shared by the loads of one run, so that file() gives each the same text.
	SecretFiles *SecretFiles

	rescued *rescue
	// blank holds the paths of fields that count as not set, since an earlier reading found their templates blank.
	blank map[string]bool
}

// Loaded is a usable inventory.
type Loaded struct {
	// Path is the file beside which logs and the kubeconfig are kept: see Home.
	Path     string
	Cluster  *inventory.Cluster
	Warnings []diag.Diagnostic

	root  *doc.Node
	pools map[string]*doc.Node
}

// Load reads, checks and enriches a file. The error is a refusal; for a file that could be read,
// it wraps a diag.List of every problem.
func Load(path string, options Options) (*Loaded, error) {
	files, err := Read([]string{path}, os.Stdin)
	if err != nil {
		return nil, err
	}
	return Merge(files, options)
}

// Parse is Load for content that is already in memory. The path names it in diagnostics and anchors relative paths.
func Parse(path string, data []byte, options Options) (*Loaded, error) {
	return Merge([]inventory.Source{{Name: path, Text: secret.Value(data)}}, options)
}

// Merge is Load for what Read returns: one file or more, each laid over those before it.
func Merge(files []inventory.Source, options Options) (*Loaded, error) {
	if options.SecretFiles == nil {
		options.SecretFiles = &SecretFiles{}
	}
	e := newEnricher(files, options)
	cluster := e.load()
	// Defaults come before templates, so a field gets its own only in a reading without it.
	if options.blank = e.refusedBlanks(); len(options.blank) > 0 {
		e = newEnricher(files, options)
		cluster = e.load()
	}
	if options.Rescue && len(e.failed) > 0 {
		e, cluster = e.rescue(cluster)
	}
	if err := e.problems.Err(); err != nil {
		return nil, err
	}
	return &Loaded{
		Path: Home(files), Cluster: cluster, Warnings: e.problems.Sorted(), root: e.root, pools: e.pools,
	}, nil
}

// load returns the inventory, which is usable if there are no errors among the problems.
func (e *enricher) load() *inventory.Cluster {
	if e.root == nil {
		return nil
	}
	e.enrich()
	e.validate()
	e.checkVersion()
	e.checkUpstreamFields()
	cluster := &inventory.Cluster{Version: e.version, BareMinor: e.bareMinor, SetByUser: e.setByUser}
	cluster.Provisional, cluster.Sources, cluster.VersionFile = e.provisional(), e.files, e.versionFile
	e.root.Decode(cluster)
	e.pools = e.decodePools(cluster)
	e.check(cluster)
	e.traceTemplateFiles(cluster)
	secrets := e.secrets()
	cluster.Secrets, cluster.WithoutLogins = secrets, sync.OnceValue(func() string { return e.withoutLogins(secrets) })
	e.maskProblems(secrets)
	return cluster
}

// enricher holds the files on their way from text to inventory.
type enricher struct {
	reporter
	templates
	secrecy
	origins
	options           Options
	root              *doc.Node
	typed             asTyped
	pools             map[string]*doc.Node // the root as each pool sees it
	home              string
	setByUser         map[string]bool
	unlikelyTexts     []*doc.Node
	stages            []stage
	started, finished map[string]bool // by stage

	// version is zero if the file's is unusable.
	version   catalog.Version
	bareMinor bool
	// defaulted says that neither the file nor the command names a version.
	defaulted bool
}

func newEnricher(files []inventory.Source, options Options) *enricher {
	e := &enricher{options: options, setByUser: map[string]bool{}}
	e.stages, e.started, e.finished = e.newStages(), map[string]bool{}, map[string]bool{}
	e.refused, e.invalid = map[*doc.Node]bool{}, map[*doc.Node]bool{}
	if e.merge(files); e.root == nil {
		return e
	}
	if options.Env == nil {
		e.options.Env = map[string]string{}
		for _, variable := range os.Environ() {
			name, value, _ := strings.Cut(variable, "=")
			e.options.Env[name] = value
		}
	}
	e.home, _ = os.UserHomeDir()
	e.templates, e.secrecy = newTemplates(e.options.Env), newSecrecy()
	options.rescued.prune(e.root)
	e.typed.root = e.typed.copy(e.root)
	e.unlikelyTexts = e.findUnlikelyTexts()
	schema.Root().Shape(e.root, func(n *doc.Node, rule schema.Rule) { e.pending[n] = rule })
	e.dropUnset()
	e.root.Walk(func(n *doc.Node) {
		if n.KeyAt.Line > 0 {
			e.setByUser[n.Path()] = true
		}
	})
	return e
}

func (e *enricher) enrich() {
	for _, stage := range e.stages {
		e.run(stage)
	}
	e.root.Walk(func(n *doc.Node) {
		e.render(n)
		e.items(n)
	})
	e.markSecrets()
}

// validate reports the schema's findings, leaving out those that only follow from another.
func (e *enricher) validate() {
	var derived []schema.Problem
	for _, problem := range e.withOwnMetalLB(schema.Validate(e.root)) {
		switch {
		case !problem.Node.Typed():
			derived = append(derived, problem)
		case problem.Generated && e.options.Rescue:
			e.passOver(problem)
		case problem.AtKey || !e.refused[problem.Node]:
			e.report(problem)
		}
	}
	for _, problem := range derived {
		if e.problems.Err() == nil {
			e.report(problem)
		}
	}
}
