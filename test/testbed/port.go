package testbed

import (
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// Linux gives outgoing connections ports from 32768 up, so none of them takes one of ours while its server is down.
const (
	firstPort = 10000
	lastPort  = 29999
)

// FreeAddress returns a loopback host:port that stays the test's own, also while nothing listens on it.
func FreeAddress(t T) string {
	t.Helper()
	for range 1000 {
		if port := firstPort + rand.IntN(lastPort-firstPort); Claim(t, port) {
			return net.JoinHostPort(loopback, strconv.Itoa(port))
		}
	}
	t.Fatalf("no port from %d to %d is free", firstPort, lastPort)
	return ""
}

// Claim makes a port the test's own, if it is free.
func Claim(t T, port int) bool {
	address := net.JoinHostPort(loopback, strconv.Itoa(port))
	// Holding the UDP port of the same number tells other test binaries that the TCP port is taken.
	claim, err := net.ListenPacket("udp", address)
	if err != nil {
		return false
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		claim.Close()
		return false
	}
	listener.Close()
	t.Cleanup(func() { claim.Close() })
	return true
}

// Port returns the port of host:port.
func Port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}
