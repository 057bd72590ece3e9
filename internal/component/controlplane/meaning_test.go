package controlplane

import (
	"fmt"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
)

func apiServerWith(flags, fields string) Manifest {
	const pod = "spec: {containers: [{name: kube-apiserver, image: 'api:v1', command: [kube-apiserver, %s], %s}]}"
	return Manifest(fmt.Sprintf(pod, flags, fields))
}

func TestManifestsAreComparedByMeaning(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"--v=2, --profiling=false", "--profiling=False, --v, '2'", true},
		{"--event-ttl=1h, --allow-privileged", "--event-ttl=60m, --allow-privileged=true", true},
		{"--bind-address=0.0.0.0, --bind-address=192.0.2.1", "--bind-address=192.0.2.1", true},
		{"--v=2", "--v=3", false},
		{"--v=2", "--v=2, --profiling=false", false},
		{"--enable-admission-plugins=A, --enable-admission-plugins=B", "--enable-admission-plugins=B", false},
		{"--service-account-issuer=a, --service-account-issuer=b", "--service-account-issuer=b, --service-account-issuer=a", false},
	} {
		a, b := apiServerWith(c.a, ""), apiServerWith(c.b, "")
		if a.Means(b) != c.same || b.Means(a) != c.same {
			t.Errorf("%s and %s: want same = %t", c.a, c.b, c.same)
		}
	}
	mounts := func(list string) Manifest { return apiServerWith("--v=2", "volumeMounts: ["+list+"]") }
	const keys, logs = "{name: keys, mountPath: /k}", "{name: logs, mountPath: /l}"
	hosttest.WantEqual(t, mounts(keys+","+logs).Means(mounts(logs+","+keys)), true)
	hosttest.WantEqual(t, mounts(keys+","+logs).Means(mounts(keys)), false)
	hosttest.WantEqual(t, mounts(keys).Means(""), false)
}

func TestEditsBecomeAPatchWithoutFlags(t *testing.T) {
	rendered := apiServerWith("--v=2", "volumeMounts: [{name: keys, mountPath: /k}], resources: {requests: {cpu: 250m}}")
	edited := apiServerWith("--v=9", "volumeMounts: [{name: logs, mountPath: /l}, {name: keys, mountPath: /k}], resources: {requests: {cpu: '1'}}")
	patches, err := edited.EditsAsPatch(APIServer, rendered)
	hosttest.WantEqual(t, fmt.Sprint(len(patches), err), "1 <nil>")
	hosttest.WantText(t, patches[0].Name, "kube-apiserver-found-", "+strategic.yaml", "!-installer")
	hosttest.WantText(t, patches[0].Content, "mountPath: /l", `cpu: "1"`, "!--v", "!image", "!setElementOrder/volumeMounts")

	patches, err = apiServerWith("--v=9", "").EditsAsPatch(APIServer, apiServerWith("--v=2", ""))
	hosttest.WantEqual(t, fmt.Sprint(len(patches), err), "0 <nil>")
}

func TestAFlagThatTheirPatchAddsIsNotAddedAgain(t *testing.T) {
	const add = "- {op: add, path: /spec/containers/0/command/-, value: %s}\n"
	ours := []kubeadmconfig.Patch{
		{Name: "kube-apiserver-installer+json.yaml", Content: fmt.Sprintf(add+add, "--bind-address=192.0.2.1", "--v=3")},
		{Name: "kube-scheduler-installer+json.yaml", Content: fmt.Sprintf(add, "--v=3")},
		{Name: "etcd-installer+json.yaml", Content: fmt.Sprintf(add, "--snapshot-count=9")},
	}
	left := WithoutRepeats(ours, map[string]string{ // KubeMarine ends its list with a comma
		"kube-apiserver+json.json": `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--bind-address=192.0.2.1"},
]`,
		"etcd+json.json": `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--snapshot-count=9"},
]`,
	})
	hosttest.WantEqual(t, len(left), 2)
	hosttest.WantText(t, left[0].Content, "--v=3", "!bind-address")
	hosttest.WantEqual(t, left[1], ours[1])
}
