package resource

import (
	"context"
	"maps"
	"slices"
	"strings"

	"installer/internal/distro"
	"installer/internal/engine"
)

// Patch upgrades all the packages that the repositories have newer, and finishes an interrupted upgrade. It leaves
// alone those that match exclude, those with a version in what p installs, and those for which objection has a reason.
//
// Only the first Check asks the repositories. Later ones return what is left of that list, so a package that
// appears meanwhile waits for the next run.
func (p *Packages) Patch(exclude []string, objection func(name, version string) string) engine.Action {
	return &patch{packages: p, exclude: exclude, objection: objection}
}

type patch struct {
	packages  *Packages
	exclude   []string
	objection func(name, version string) string

	// What the first Check found. planned is nil until then.
	planned map[string]update
	before  versions
	spared  []string
}

// update is what is to become of a package.
type update struct {
	version string
	// unfinished is the version that an interrupted run has left half installed. It may be all that there is to do.
	unfinished string
}

// versions has the installed versions of each package. rpm keeps several of a kernel.
type versions map[string][]string

// of takes a name as the package manager prints it, which for apt may end in an architecture.
func (v versions) of(name string) string {
	name, _, _ = strings.Cut(name, ":")
	return strings.Join(v[name], ", ")
}

func (p *Packages) versions(ctx context.Context) (versions, error) {
	output, err := p.host.Query(ctx, listInstalled(p.host, []string{"*"}))
	found := versions{}
	for _, one := range parseInstalled(output) {
		found[one.Name] = append(found[one.Name], strings.TrimPrefix(one.Version, "0:"))
		slices.Sort(found[one.Name])
	}
	return found, err
}

func (p *patch) Check(ctx context.Context) ([]engine.Change, error) {
	if p.planned != nil && len(p.planned) == 0 {
		return nil, nil
	}
	if err := p.packages.validate(nil); err != nil {
		return nil, err
	}
	installed, err := p.packages.versions(ctx)
	if err == nil && p.planned == nil {
		err = p.plan(ctx, installed)
	}
	if err != nil {
		return nil, err
	}
	var changes []engine.Change
	for _, name := range p.pending(installed) {
		changes = append(changes, packageChange("", name, name, p.summary(name)))
	}
	return changes, nil
}

func (p *patch) summary(name string) string {
	switch planned := p.planned[name]; {
	case planned.version == "", planned.version == planned.unfinished:
		return "finish the interrupted upgrade"
	case planned.unfinished != "":
		return planned.unfinished + " (unfinished) to " + planned.version
	default:
		return p.before.of(name) + " to " + planned.version
	}
}

// pending returns the planned packages that are still as the plan found them.
func (p *patch) pending(installed versions) []string {
	changed := func(name string) bool { return installed.of(name) != p.before.of(name) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.planned)), changed)
}

func (p *patch) plan(ctx context.Context, installed versions) error {
	p.before, p.spared = installed, slices.Clone(p.exclude)
	names := slices.Sorted(maps.Keys(installed))
	for _, name := range names {
		if p.packages.keepsVersion(name) {
			p.spared = append(p.spared, name)
		}
	}
	for _, pattern := range p.packages.Exclude {
		if !distro.Glob(pattern, names...) { // what is installed all the same still needs its fixes
			p.spared = append(p.spared, pattern)
		}
	}
	for {
		engine.Note(ctx, "looking for newer packages")
		output, err := p.packages.manage(ctx, "patchable", nil, p.spared)
		if err != nil {
			return err
		}
		planned, kept := p.parse(output)
		if p.spareObjected(ctx, planned) {
			continue // other packages may need the version that is not to be installed
		}
		if len(kept) > 0 {
			engine.Warn(ctx, "the package manager keeps back %s: the update is phased, would remove a package, "+
				"or needs one that is missing, held, pinned or excluded", strings.Join(kept, ", "))
		}
		p.planned = planned
		return nil
	}
}

func (p *patch) parse(output string) (planned map[string]update, kept []string) {
	planned = map[string]update{}
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		state, name, version := fields[0], fields[1], fields[2]
		switch one := planned[name]; {
		case state == "unfinished": // these come first
			planned[name] = update{unfinished: version}
		case p.before.of(name) == "" && one.unfinished == "": // a new dependency comes along by itself
		case AnyMatches(p.spared, name): // a pin of the host's own may outrank ours
		case state == "newer":
			planned[name] = update{version, one.unfinished}
		case state == "kept":
			kept = append(kept, name)
		}
	}
	moves := func(name string) bool { return planned[name].version != "" }
	return planned, slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(kept, moves))))
}

// spareObjected reports whether there was an objection to any of the new versions.
func (p *patch) spareObjected(ctx context.Context, planned map[string]update) (objected bool) {
	for _, name := range slices.Sorted(maps.Keys(planned)) {
		if version := planned[name].version; version != "" {
			if reason := p.objection(name, version); reason != "" {
				engine.Warn(ctx, "%s is not upgraded to %s: %s", name, version, reason)
				p.spared, objected = append(p.spared, name), true
			}
		}
	}
	return objected
}

func (p *patch) Apply(ctx context.Context, changes []engine.Change) error {
	before, err := p.packages.versions(ctx)
	if err != nil {
		return err
	}
	engine.Note(ctx, "upgrading %d packages", len(changes))
	specs, spared := p.order(Names(changes, "package"))
	_, failure := p.packages.manage(ctx, "patch", specs, spared)
	after, err := p.packages.versions(ctx)
	if changed := differences(before, after); err == nil && changed != "" {
		engine.Notice(ctx, "these packages have changed:%s", Indent(changed))
	}
	if failure != nil {
		return failure
	} else if err != nil {
		return err
	}
	for _, name := range p.pending(after) {
		if p.planned[name].unfinished == "" { // the repositories have changed since the plan
			engine.Warn(ctx, "%s stays at %s: %s is no longer offered", name, after.of(name), p.planned[name].version)
			delete(p.planned, name)
		}
	}
	return nil
}

// order returns what to ask the package manager for, and what it must leave alone. The repositories may have
// changed since the plan, so a package that restarts a service of the cluster's moves only as the plan said.
func (p *patch) order(names []string) (specs, spared []string) {
	spared = slices.Clone(p.spared)
	for _, name := range slices.Sorted(maps.Keys(p.before)) {
		if restarted(name) != nil && p.planned[name].version == "" {
			spared = append(spared, name)
		}
	}
	for _, name := range names {
		switch version := p.planned[name].version; {
		case version == "":
		case restarted(name) != nil:
			specs = append(specs, p.packages.manager.Exact(distro.Package{Name: name, Version: version}))
		default:
			specs = append(specs, name)
		}
	}
	return specs, spared
}

// differences has a line for each package whose versions differ.
func differences(before, after versions) string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch was, is := before.of(name), after.of(name); {
		case was == is:
		case was == "":
			lines = append(lines, name+" "+is+" installed")
		case is == "":
			lines = append(lines, name+" "+was+" removed")
		default:
			lines = append(lines, name+" "+was+" to "+is)
		}
	}
	return strings.Join(lines, "\n")
}
