package kube

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/engine"
)

func (c *cluster) metadata(labels map[string]string, taints ...string) engine.Action {
	return NodeMetadata(func(context.Context) (*Client, error) { return c.Client, nil }, "w1", labels, nil, taints)
}

func TestNodeMetadataRemovesOnlyWhatItSet(t *testing.T) {
	node := newNode("w1", true)
	node.Labels = map[string]string{"theirs": "1"}
	node.Spec.Taints = []corev1.Taint{
		{Key: "theirs", Effect: "NoSchedule"}, {Key: "role", Effect: "NoSchedule"}, {Key: "role", Effect: "NoExecute"}, {Key: "registered", Effect: "NoSchedule"},
	}
	c := newCluster(node)
	for _, round := range []struct {
		action engine.Action
		want   string
	}{
		{c.metadata(map[string]string{"theirs": "1", "zone": "a", "flag": ""}, "registered:NoSchedule", "gpu=a:NoSchedule", "role:NoExecute-"),
			"map[flag: theirs:1 zone:a] theirs:NoSchedule role:NoSchedule registered:NoSchedule gpu=a:NoSchedule"},
		{c.metadata(map[string]string{"zone": "b"}, "gpu=b:NoSchedule", "role-"), "map[theirs:1 zone:b] theirs:NoSchedule gpu=b:NoSchedule"},
		{c.metadata(nil), "map[theirs:1] theirs:NoSchedule"},
	} {
		must(0, engine.Converge(t.Context(), round.action))
		node := c.node(t, "w1")
		got := fmt.Sprint(node.Labels)
		for _, taint := range node.Spec.Taints {
			got += " " + taint.ToString()
		}
		if left := must(round.action.Check(t.Context())); got != round.want || len(left) > 0 {
			t.Errorf("node has %s, want %s; still differs by %v", got, round.want, left)
		}
	}
}

func TestNodeMetadataRefusesBadInput(t *testing.T) {
	node := newNode("w1", true)
	node.Annotations = map[string]string{ownedAnnotation: `{"version":2}`}
	c := newCluster(node)
	for want, taints := range map[string][]string{
		`taint "gpu" needs one of`:        {"gpu"},
		`taint "gpu:Never-" needs one of`: {"gpu:Never-"},
		`taint "a b:NoSchedule": `:        {"a b:NoSchedule"},
		"given two values":                {"a=1:NoSchedule", "a=2:NoSchedule"},
		"a newer installer":               nil,
	} {
		_, err := c.metadata(nil, taints...).Check(t.Context())
		wantError(t, err, want)
	}
}

func TestAnnotationsComeAndGo(t *testing.T) {
	node := newNode("w1", true)
	node.Annotations = map[string]string{"theirs": "1"}
	c := newCluster(node)
	for _, want := range []map[string]string{{"owner": "ml"}, nil} {
		action := NodeMetadata(func(context.Context) (*Client, error) { return c.Client, nil }, "w1", nil, want, nil)
		wantError(t, engine.Converge(t.Context(), action), "")
		found := c.node(t, "w1").Annotations
		wantList(t, []string{found["owner"], found["theirs"]}, want["owner"], "1")
	}
}
