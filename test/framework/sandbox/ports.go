package sandbox

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// These lie below the ports that kernels give to outgoing connections and to listeners on port 0.
const firstPort, lastPort = 20000, 32000

// FreeAddress returns a loopback host:port that no other fleet takes while this one runs, even when nothing listens.
func (f *Fleet) FreeAddress() (string, error) {
	var lastErr error
	for range 200 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(lastPort-firstPort))
		// The UDP port of the same number is the lock: it needs no file, and is freed however this process ends.
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			lastErr = err
			continue
		}
		if lastErr = checkUnused(address); lastErr != nil {
			_ = lock.Close()
			continue
		}
		f.OnStop(func() { _ = lock.Close() })
		return address, nil
	}
	return "", fmt.Errorf("no free port from %d to %d: %w", firstPort, lastPort, lastErr)
}

// checkUnused dials and does not listen: a child forked meanwhile would hold a listener open until its exec.
func checkUnused(address string) error {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return nil
	}
	_ = connection.Close()
	return fmt.Errorf("%s is in use", address)
}
