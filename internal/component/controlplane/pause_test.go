package controlplane

import (
	"context"
	"errors"
	"testing"
	"time"

	"installer/internal/host/hosttest"
)

func pausable(t *testing.T) *hosttest.Machine {
	m := rollable(t, manifestsAt("v1.34.3", "3.6.4-0", ""), nil)
	m.Fake("systemctl", `[ "${2-}" != kubelet.service ] || echo "kubelet $1" >>/run/stopped`)
	m.Fake("systemd-run", "")
	return m
}

func TestTheKubeletComesBackAfterAChangeThatFails(t *testing.T) {
	m := pausable(t)
	err := Paused(m.Host(), time.Minute)(t.Context(), func(context.Context) error {
		m.Shell("echo change >>/run/stopped")
		return errors.New("refused")
	})
	hosttest.WantError(t, err, "refused", "!healthy")
	hosttest.WantEqual(t, m.Read("/run/stopped"), "kubelet stop\nkube-controller-manager\nkube-scheduler\nkube-apiserver\netcd\nchange\nkubelet start\n")
}

func TestTheKubeletComesBackIfItsTimerCannotBeSet(t *testing.T) {
	m := pausable(t)
	m.Fake("systemd-run", "echo no timer >&2; exit 1")
	err := Paused(m.Host(), time.Minute)(t.Context(), func(context.Context) error { return errors.New("changed") })
	hosttest.WantError(t, err, "no timer", "!changed")
	hosttest.WantText(t, m.Read("/run/stopped"), "etcd\nkubelet start\n")
}

func TestARuntimeThatDoesNotAnswerCanBeRepaired(t *testing.T) {
	m := pausable(t)
	m.Shell(`mv "$ROOT/bin/crictl" /run/crictl`)
	m.Fake("crictl", "echo unknown service >&2; exit 1")
	err := Paused(m.Host(), time.Minute)(t.Context(), func(context.Context) error {
		m.Shell(`mv /run/crictl "$ROOT/bin/crictl"`)
		return nil
	})
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, m.Read("/run/stopped"), "kubelet stop\nkubelet start\n")
}
