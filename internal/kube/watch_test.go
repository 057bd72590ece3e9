package kube

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWaitEndsAtTheChangeWhileThereIsRoomToWatch(t *testing.T) {
	for _, others := range []int32{0, maxWatches} {
		synctest.Test(t, func(t *testing.T) {
			c, due := newCluster(), time.Now().Add(10*time.Second+time.Millisecond)
			c.watches.Store(others)
			time.AfterFunc(time.Until(due), func() { c.add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w1"}}) })
			must(c.AwaitNode(t.Context(), "w1", "the node", time.Minute, func(*corev1.Node) bool { return true }))
			synctest.Wait()
			if late := time.Since(due); (late == 0) != (others == 0) || c.watches.Load() != others {
				t.Errorf("beside %d watches, the wait was %s late and left %d", others, late, c.watches.Load())
			}
		})
	}
}
