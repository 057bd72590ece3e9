package trial

import (
	"context"
	_ "embed"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"installer/internal/remote"
)

//go:embed lookup.sh
var lookupScript string

// ErrNoAnswer means that a query or its answer was lost.
var ErrNoAnswer = errors.New("a pod gets no answer")

// Resolve asks a DNS server, over UDP as pods do, for a name's address of the server's own IP family.
func (p *Pod) Resolve(ctx context.Context, server netip.Addr, name string) error {
	cmd := p.inside(remote.Script("lookup", lookupScript, server.String()))
	cmd.Stdin = query(name, server.Is6())
	output, err := p.Host.Query(ctx, cmd)
	if err != nil {
		return err
	}
	const headerSize = 12
	answer, err := hex.DecodeString(strings.Join(strings.Fields(output), ""))
	switch {
	case err != nil:
		return fmt.Errorf("reading the answer of %s: %w", server, err)
	case len(answer) < headerSize:
		return fmt.Errorf("%w from UDP port 53 of %s", ErrNoAnswer, server)
	}
	if code, records := answer[3]&0xf, binary.BigEndian.Uint16(answer[6:]); code != 0 || records == 0 {
		return fmt.Errorf("%s gives a pod no address for %s (response code %d)", server, name, code)
	}
	return nil
}

func query(name string, ipv6 bool) []byte {
	const typeA, typeAAAA, classInternet = 1, 28, 1
	message := []byte{0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0} // one question, recursion desired
	for label := range strings.SplitSeq(strings.TrimSuffix(name, "."), ".") {
		message = append(append(message, byte(len(label))), label...)
	}
	if ipv6 {
		return append(message, 0, 0, typeAAAA, 0, classInternet)
	}
	return append(message, 0, 0, typeA, 0, classInternet)
}
