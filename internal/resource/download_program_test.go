package resource_test

import (
	"testing"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/resource"
)

// thirdparty returns the download of an inventory at v1.33.4, in which the user has set some keys of the entry.
func thirdparty(destination string, file inventory.Thirdparty, set ...string) resource.Download {
	inv := &inventory.Cluster{Version: catalog.Version{Minor: 33, Patch: 4}, SetByUser: map[string]bool{}}
	inv.Services.Thirdparties = map[string]inventory.Thirdparty{destination: file}
	for _, key := range set {
		inv.SetByUser["services.thirdparties."+destination+"."+key] = true
	}
	return resource.Thirdparty(inv, destination)
}

func prints(text string) string { return "#!/bin/sh\necho '" + text + "'\n" }

func install(m *hosttest.Machine, path, content string) {
	m.Write(path, content)
	m.Shell("chmod 700 " + path)
}

func wantLacking(t *testing.T, m *hosttest.Machine, want int, specs ...resource.Download) {
	t.Helper()
	lacking, err := resource.Lacking(t.Context(), m.Host(), specs...)
	must(t, err)
	hosttest.WantEqual(t, len(lacking), want)
}

func TestAnotherToolsProgramStays(t *testing.T) {
	m := hosttest.New(t).Need("curl", "timeout")
	site := serve(t, nil)
	file := inventory.Thirdparty{Source: site.url + "/program", Mode: 0o755}
	for path, answer := range map[string]string{
		layout.Kubeadm: "v1.33.4", layout.Kubelet: "Kubernetes v1.33.4+vendor.1",
		layout.Kubectl: "Client Version: v1.33.4\nKustomize Version: v5.6.0",
	} {
		install(m, path, prints(answer))
		hosttest.WantEqual(t, len(m.Plan(download(thirdparty(path, file)))), 0)
		wantLacking(t, m, 0, thirdparty(path, file))
	}
	file.SHA256 = hosttest.SHA256(m.Read(layout.Kubeadm))
	hosttest.WantEqual(t, len(m.Plan(download(thirdparty(layout.Kubeadm, file)))), 0)

	m.Converge(download(thirdparty(layout.Kubeadm, file, "mode")), "download /usr/bin/kubeadm mode 0700 becomes 0755")
	hosttest.WantEqual(t, m.Mode(layout.Kubeadm), 0o755)
	hosttest.WantEqual(t, m.Exists(resource.StampPath(layout.Kubeadm)), false)
	hosttest.WantEqual(t, site.requests.Load(), 0)
}

func TestAnotherToolsProgramIsReplacedUnlessItIsTheRightOne(t *testing.T) {
	ours := prints("Kubernetes v1.33.4")
	site := serve(t, map[string]string{"/kubelet": ours, "/kubelet.sha256": hosttest.SHA256(ours)})
	for _, c := range []struct{ present, digest string }{
		{present: prints("Kubernetes v1.33.40")},
		{present: prints("Kubernetes v1.33.4-rc.1")},
		{present: ours + "exit 1\n"},
		{present: ours + "# another build\n", digest: hosttest.SHA256(ours)},
	} {
		m := hosttest.New(t).Need("curl", "timeout")
		install(m, layout.Kubelet, c.present)
		spec := thirdparty(layout.Kubelet, inventory.Thirdparty{Source: site.url + "/kubelet", SHA256: c.digest})
		wantLacking(t, m, 1, spec)
		m.Converge(download(spec), "download /usr/bin/kubelet replace with "+spec.Source)
		wantLacking(t, m, 0, spec)

		// From here on it is ours, so an edit is drift.
		install(m, layout.Kubelet, ours+"# edited\n")
		m.Converge(download(spec), "download /usr/bin/kubelet replace with "+spec.Source)
	}
}

func TestAnyCrictlThatWorksWillDo(t *testing.T) {
	m := hosttest.New(t).Need("curl", "timeout")
	site := serve(t, nil)
	file := inventory.Thirdparty{Source: site.url + "/crictl.tar.gz", Unpack: "/usr/bin/", Mode: 0o755}
	set := func(h *host.Host) engine.Action {
		return resource.NewDownloads(h, "set", thirdparty(layout.CrictlArchive, file))
	}
	m.Fake("crictl", "exit 1")
	wantLacking(t, m, 1, thirdparty(layout.CrictlArchive, file))
	m.Fake("crictl", "echo crictl version v1.28.0")
	m.Converge(set)

	file.SHA256 = hosttest.SHA256("archive")
	wantLacking(t, m, 1, thirdparty(layout.CrictlArchive, file))
	install(m, layout.CrictlArchive, "archive")
	m.Converge(set)
	hosttest.WantEqual(t, site.requests.Load(), 0)

	m.Converge(func(h *host.Host) engine.Action { return resource.NewDownloads(h, "set") },
		"download /usr/bin/crictl.tar.gz remove")
	hosttest.WantEqual(t, m.Read(layout.CrictlArchive), "archive")
}

func TestStagedProgramWithoutAStampIsRecorded(t *testing.T) {
	m := hosttest.New(t).Need("curl", "timeout")
	content := prints("v1.33.4")
	site := serve(t, map[string]string{"/kubeadm.sha256": hosttest.SHA256(content)})
	final := thirdparty(layout.Kubeadm, inventory.Thirdparty{Source: site.url + "/kubeadm", Mode: 0o700})
	staged := final
	staged.Path = layout.Staged + "/v1.33.4/kubeadm"
	install(m, staged.Path, content)
	m.Converge(download(staged))
	m.Converge(func(h *host.Host) engine.Action { return resource.Promote(h, staged, final) },
		"download /usr/bin/kubeadm fetch "+final.Source)
}
