package sim

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func (w *World) dnsAt(address string) bool {
	service, found := w.objects.get("services", "kube-system/kube-dns")
	return found && service.(*corev1.Service).Spec.ClusterIP == address
}

// serveDNS answers one query over TCP. Every name has one IPv4 address.
func serveDNS(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(conn, query); err != nil {
		return
	}
	const headerSize, typeA = 12, 1
	question := query[headerSize : headerSize+bytes.IndexByte(query[headerSize:], 0)+5]
	answer := slices.Concat(query[:2], []byte{0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, question)
	if question[len(question)-3] == typeA {
		answer[7] = 1
		answer = append(answer, 0xc0, headerSize, 0, typeA, 0, 1, 0, 0, 0, 30, 0, 4, 127, 0, 0, 1)
	}
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
	_, _ = io.Copy(io.Discard, conn)
}
