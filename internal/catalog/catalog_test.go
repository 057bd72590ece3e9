package catalog

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]string{"v1.31.4": "v1.31.4", "1.31.4": "v1.31.4", "1.30": "v1.30.14", "v1.33.0-rc.1": "v1.33.0-rc.1"} {
		got, bare, err := ParseVersion(text)
		if err != nil || got.String() != want || bare != (text == "1.30") {
			t.Errorf("ParseVersion(%q) = %v, %v, %v; want %s", text, got, bare, err, want)
		}
	}
	for _, text := range []string{"1.3", "1.28.1", "v1.38", "2.31.0", "latest", "", "1.31.", "1.31-rc.1", "1.31.4\n"} {
		if _, _, err := ParseVersion(text); err == nil || !strings.Contains(err.Error(), strings.TrimSpace(text)) {
			t.Errorf("ParseVersion(%q) gave %v; want an error that quotes it", text, err)
		}
	}
}

func TestVersionOrder(t *testing.T) {
	ordered := []Version{{32, 9, ""}, {32, 10, ""}, {33, 0, "beta.0"}, {33, 0, "rc.2"}, {33, 0, "rc.10"}, {33, 0, ""}}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := a.Compare(b); got != cmp.Compare(i, j) {
				t.Errorf("%s.Compare(%s) = %d", a, b, got)
			}
		}
	}
}

func TestLocalMode(t *testing.T) {
	for _, minor := range Minors() {
		if got, want := DefaultGates(minor)[KubeletLocalMode], minor >= 31 && minor <= 35; got != want || KnowsGate(minor, KubeletLocalMode) != want {
			t.Errorf("%s: gate defaulted %v, want %v", minor, got, want)
		}
		got := []bool{KubeletIsLocal(minor, DefaultGates(minor)), KubeletIsLocal(minor, nil), KubeletIsLocal(minor, map[string]bool{KubeletLocalMode: false})}
		if want := []bool{minor >= 31, minor >= 33, minor >= 35}; !slices.Equal(got, want) {
			t.Errorf("%s: local with our gates, none and false = %v, want %v", minor, got, want)
		}
	}
}

func TestSkipPhases(t *testing.T) {
	wanted := []string{"addon/kube-proxy", "check-etcd"}
	for _, c := range []struct {
		minor   Minor
		command Command
		want    []string
	}{
		{29, Init, wanted[:1]}, {29, Join, wanted[1:]}, {31, UpgradeApply, nil}, {31, UpgradeNode, nil},
		{32, UpgradeApply, wanted[:1]}, {32, UpgradeNode, wanted[:1]},
	} {
		if got := Of(c.minor).SkipPhases(c.command, wanted); !slices.Equal(got, c.want) {
			t.Errorf("%s %s skips %v, want %v", c.minor, c.command, got, c.want)
		}
	}
}

func TestFlagRemoved(t *testing.T) {
	for _, c := range []struct {
		component, name, value string
		gone                   Minor
	}{
		{"kube-apiserver", "cloud-provider", "external", 33},
		{"kube-controller-manager", "cloud-provider", "external", 0},
		{"kube-apiserver", "enable-admission-plugins", "NodeRestriction,PersistentVolumeLabel", 31},
		{"kube-apiserver", "enable-admission-plugins", "NodeRestriction", 0},
		{"kubelet", "storage-driver-db", "x", 37},
		{"kubelet", "container-runtime-endpoint", "x", 0},
	} {
		for _, minor := range Minors() {
			flag, removed := FlagRemoved(minor, c.component, c.name, c.value)
			if want := c.gone != 0 && minor >= c.gone; removed != want || removed && flag.GoneIn != c.gone {
				t.Errorf("%s %s --%s=%s: %v, %v", minor, c.component, c.name, c.value, flag, removed)
			}
		}
	}
}

func TestVersionRules(t *testing.T) {
	if Of(30).KubeadmAPI != "v1beta3" || Of(31).KubeadmAPI != "v1beta4" {
		t.Error("v1beta4 must start at 1.31")
	}
	if !TakesCloudProvider(32, "kube-apiserver") || TakesCloudProvider(33, "kube-apiserver") || TakesCloudProvider(32, "kube-scheduler") {
		t.Error("the API server takes cloud-provider below 1.33, and the scheduler never")
	}
	if EtcdPrerequisite(Of(34).Etcd) != "3.5.20" || EtcdPrerequisite(Of(33).Etcd) != "" {
		t.Error("only etcd 3.6 has a prerequisite")
	}
}

func TestGateItemRefusal(t *testing.T) {
	for _, c := range []struct {
		minor      Minor
		item, want string
		emulates   bool
	}{
		{31, "KMSv2=true", "", false},
		{34, " KMSv2 = true", "feature gate KMSv2 is gone in 1.32", false},
		{34, "kube:KMSv2=true", "feature gate KMSv2 is gone in 1.32", true},
		{29, "PodSecurity=true", "feature gate PodSecurity is gone in 1.29", false},
		{37, "TTLAfterFinished=true", "feature gate TTLAfterFinished is gone in 1.29", false},
		{35, "DynamicResourceAllocation=false", "feature gate DynamicResourceAllocation cannot be false from 1.35", false},
		{35, "DynamicResourceAllocation=false", "", true},
		{37, "KubeletInUserNamespace=true", "", false},
	} {
		if got := GateItemRefusal(c.minor, c.item, c.emulates); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestSupportEndsAfterItsLastDay(t *testing.T) {
	var earlier time.Time
	for _, minor := range Minors() {
		last, err := time.Parse(time.DateOnly, Of(minor).Ends)
		if err != nil || !last.After(earlier) {
			t.Fatalf("%s ends on %q, which is no day after %s: %v", minor, Of(minor).Ends, earlier, err)
		}
		if Of(minor).Ended(last.Add(23*time.Hour)) || !Of(minor).Ended(last.Add(24*time.Hour)) {
			t.Errorf("%s does not end with %s", minor, Of(minor).Ends)
		}
		earlier = last
	}
	if got := Default().String(); got != "v1.37.3" {
		t.Errorf("the default is %s", got)
	}
}
