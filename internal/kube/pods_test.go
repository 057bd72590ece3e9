package kube

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

func TestDeleteNodeTakesItsPodsAtOnce(t *testing.T) {
	elsewhere := newPod("c", "web", "", "w1", true)
	elsewhere.Namespace = "shop"
	c := newCluster(newNode("w1", false), newNode("w2", true), newPod("a", "web", "", "w1", true), newPod("b", "web", "", "w2", true), elsewhere)
	var deleted []string
	c.fake.PrependReactor("delete", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		deletion := action.(clienttesting.DeleteAction)
		options := deletion.GetDeleteOptions()
		deleted = append(deleted, fmt.Sprintf("%s/%s uid=%s grace=%d",
			action.GetNamespace(), deletion.GetName(), *options.Preconditions.UID, *options.GracePeriodSeconds))
		return false, nil, nil
	})
	for range 2 {
		wantError(t, c.DeleteNode(t.Context(), "w1"), "")
		wantList(t, deleted, "kube-system/a uid=a grace=0", "shop/c uid=c grace=0")
	}
	var left []string
	for _, node := range must(c.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).Items {
		left = append(left, node.Name)
	}
	wantList(t, left, "w2")
}

func TestDeleteNodePassesOverAPodThatIsGoneOrReplaced(t *testing.T) {
	pods := corev1.Resource("pods")
	for _, test := range []struct {
		answer error
		want   string
	}{
		{apierrors.NewNotFound(pods, "a"), ""},
		{apierrors.NewConflict(pods, "a", errors.New("another UID")), ""},
		{apierrors.NewForbidden(pods, "a", errors.New("a webhook denies it")), "a webhook denies it"},
	} {
		c := newCluster(newNode("w1", false), newPod("a", "db", "StatefulSet", "w1", true))
		c.fake.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, test.answer })
		wantError(t, c.DeleteNode(t.Context(), "w1"), test.want)
	}
}

func TestTouchStaticPodsGoesOnPastAMissingOne(t *testing.T) {
	c := newCluster(newPod("kube-scheduler-cp1", "", "", "cp1", true), newPod("kube-scheduler-cp2", "", "", "cp2", true))
	c.TouchStaticPods(t.Context(), "cp1", []string{"etcd", "kube-scheduler"})
	var touched []string
	for _, pod := range must(c.CoreV1().Pods(system).List(t.Context(), metav1.ListOptions{})).Items {
		if pod.Annotations["installer/restarted"] != "" {
			touched = append(touched, pod.Name)
		}
	}
	wantList(t, touched, "kube-scheduler-cp1")
}
