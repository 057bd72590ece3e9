package catalog

import (
	_ "embed"
	"slices"
)

//go:embed flag_rules.yaml
var flagRulesSource []byte

var flagRules = embedded[struct {
	Rules   map[string][]FlagRule
	Kubeadm map[string][]KubeadmFlag
}](flagRulesSource)

// FlagRule says what a flag cannot go with, and what it cannot do without. flag_rules.yaml explains the patterns.
type FlagRule struct {
	span
	When, Unless    string
	Excludes, Needs []string
	Advice          string
}

// FlagRules returns a component's rules at a minor. For zero, it returns those that hold at every minor.
func FlagRules(minor Minor, component string) []FlagRule {
	return slices.DeleteFunc(slices.Clone(flagRules().Rules[component]), func(rule FlagRule) bool {
		return !rule.covers(minor)
	})
}

// covers is holds, where zero stands for every minor.
func (s span) covers(minor Minor) bool { return s == span{} || minor != 0 && s.holds(minor) }

// KubeadmFlag is a flag that kubeadm sets, unless extraArgs has the same or the one in Unless.
type KubeadmFlag struct {
	span
	Name, Value, Unless string
}

// KubeadmFlags returns those of kubeadm's own flags that FlagRules name. Zero has the same meaning as there.
func KubeadmFlags(minor Minor, component, etcdTag string) []KubeadmFlag {
	return slices.DeleteFunc(slices.Clone(flagRules().Kubeadm[component]), func(flag KubeadmFlag) bool {
		return !flag.covers(minor) || FlagComes(minor, component, etcdTag, flag.Name) != ""
	})
}
