package sim

import (
	"context"
	"net"
	"time"
)

// delayedConn delivers each write some time later. Unlike a bare net.Pipe, it lets both ends write at once.
type delayedConn struct {
	net.Conn
	delay time.Duration
	queue chan parcel
	life  context.Context
	end   context.CancelFunc
}

type parcel struct {
	data []byte
	due  time.Time
}

func delayed(ctx context.Context, conn net.Conn, delay time.Duration) net.Conn {
	d := &delayedConn{Conn: conn, delay: delay, queue: make(chan parcel, 128)}
	d.life, d.end = context.WithCancel(ctx)
	context.AfterFunc(d.life, func() { _ = conn.Close() })
	go d.deliver()
	return d
}

func (d *delayedConn) deliver() {
	defer d.end()
	for {
		select {
		case p := <-d.queue:
			time.Sleep(time.Until(p.due))
			if p.data == nil {
				return
			}
			if _, err := d.Conn.Write(p.data); err != nil {
				return
			}
		case <-d.life.Done():
			return
		}
	}
}

func (d *delayedConn) Write(data []byte) (int, error) {
	return len(data), d.send(append([]byte{}, data...))
}

// Close takes its turn after what has been written.
func (d *delayedConn) Close() error { return d.send(nil) }

func (d *delayedConn) send(data []byte) error {
	select {
	case d.queue <- parcel{data, time.Now().Add(d.delay)}:
		return nil
	case <-d.life.Done():
		return net.ErrClosed
	}
}
