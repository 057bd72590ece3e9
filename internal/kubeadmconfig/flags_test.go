package kubeadmconfig_test

import (
	"fmt"
	"regexp"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

var apiServer = kubeadmconfig.Components()[1]

// audiences returns the values in the configuration, and then those in the patches.
func audiences(t *testing.T, config kubeadmconfig.Cluster, patches []kubeadmconfig.Patch) string {
	t.Helper()
	return fmt.Sprint(parse(t, config.Text()).Flags(apiServer)["api-audiences"], " ",
		regexp.MustCompile(`--api-audiences=\w+`).FindAllString(fmt.Sprint(patches), -1))
}

func TestAPatchAddsWhatKubeadmWouldLoseOrReorder(t *testing.T) {
	const text = oneHost + "services:\n  kubeadm: {apiServer: {extraArgs: {api-audiences: [b, c, a]}}}\n" +
		"  kubeadm_patches: {apiServer: [{patch: {api-audiences: [z, x]}}]}"
	const ofTheNode = "--api-audiences=z --api-audiences=x]"
	for tag, want := range map[string]string{
		"v1.30.3": "b [--api-audiences=c --api-audiences=a ", "v1.35.0": "[b c] [--api-audiences=a ", "v1.35.1": "[b c a] [",
	} {
		inv := load(t, tag, text)
		config := kubeadmconfig.FromInventory(inv)
		hosttest.WantEqual(t, audiences(t, config, kubeadmconfig.FromInventory(inv).Patches(inv, inv.Nodes[0])), want+ofTheNode)
		config.DropRepeats()
		hosttest.WantEqual(t, audiences(t, config, config.Patches(inv, inv.Nodes[0])), "b [--api-audiences=c --api-audiences=a "+ofTheNode)
	}
}

func TestRepeatedNamesSurviveAMerge(t *testing.T) {
	live := parse(t, `{apiVersion: kubeadm.k8s.io/v1beta4, apiServer: {extraArgs: [{name: api-audiences, value: z},
  {name: v, value: "2"}, {name: api-audiences, value: a}, {name: runtime-config, value: old}]}}`)
	flags := func(flags string) overlay.Document { return parse(t, "apiServer: {extraArgs: "+flags+"}").Document }
	written := func(previous, wanted string) string {
		document, err := overlay.Parse(live.With(overlay.Merge(live.Document, flags(previous), flags(wanted))).Text())
		must(t, err)
		return regexp.MustCompile(`map|name:|value:`).ReplaceAllString(fmt.Sprint(overlay.Get[any](document, "apiServer", "extraArgs")), "")
	}
	hosttest.WantEqual(t, written("{}", "{runtime-config: [q, p]}"),
		"[[api-audiences z] [v 2] [api-audiences a] [runtime-config q] [runtime-config p]]")
	hosttest.WantEqual(t, written("{api-audiences: [z, a]}", "{api-audiences: a}"), "[[api-audiences a] [v 2] [runtime-config old]]")
	hosttest.WantEqual(t, written("{api-audiences: [z, a]}", "{}"), "[[v 2] [runtime-config old]]")
}
