package phase

import (
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/policy"
)

func TestTheKeyIsFoundOnAnyControlPlaneAndNeverChosenAmongTwo(t *testing.T) {
	var machines []*hosttest.Machine
	var planes []*host.Host
	for _, name := range []string{"cp1", "cp2", "cp3"} {
		m := hosttest.New(t)
		m.Node.Name = name
		machines, planes = append(machines, m), append(planes, m.Host())
	}
	shared := policy.Encryption{Key: policy.NewKey(), Writes: true}
	machines[1].Write(policy.EncryptionPath, shared.Text())
	files, key, err := readEncryption(t.Context(), planes)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, key, shared.Key)
	hosttest.WantEqual(t, files["cp1"], policy.Encryption{})

	machines[2].Write(policy.EncryptionPath, policy.Encryption{Key: policy.NewKey()}.Text())
	_, _, err = readEncryption(t.Context(), planes)
	hosttest.WantError(t, err, "cp2 and cp3 have different keys", "!"+shared.Key.Reveal())
}

func TestKeysThatNothingWasWrittenWithBecomeOne(t *testing.T) {
	var machines []*hosttest.Machine
	var planes []*host.Host
	for _, name := range []string{"cp1", "cp2", "cp3"} {
		m := hosttest.New(t)
		m.Node.Name = name
		m.Write(policy.EncryptionPath, policy.Encryption{Key: policy.NewKey()}.Text())
		machines, planes = append(machines, m), append(planes, m.Host())
	}
	_, first, _ := readEncryption(t.Context(), planes)
	for _, m := range machines {
		m.Write(policy.EncryptionPath, policy.Encryption{Key: first}.Text())
		_, key, err := readEncryption(t.Context(), planes)
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, key != "" && key == first, true)
	}
}
