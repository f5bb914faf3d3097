package testbed

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

// Proxy passes TCP connections on to a server, and breaks them when told to.
type Proxy struct {
	Address string

	proxy *toxiproxy.Proxy
}

// StartProxy starts a proxy in this process.
func StartProxy(t T, upstream string) *Proxy {
	t.Helper()
	return StartProxyAt(t, FreeAddress(t), upstream)
}

// StartProxyAt is StartProxy on a given address.
func StartProxyAt(t T, address, upstream string) *Proxy {
	t.Helper()
	p := &Proxy{Address: address}
	p.proxy = toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), upstream, p.Address, upstream)
	require.NoError(t, p.proxy.Start())
	t.Cleanup(p.proxy.Stop)
	return p
}

// Cut closes all connections and refuses new ones.
func (p *Proxy) Cut(t T) {
	t.Helper()
	p.proxy.Stop()
}

// BlackHole keeps connections open, accepts new ones, and drops what is sent either way.
func (p *Proxy) BlackHole(t T) {
	t.Helper()
	p.addToxic(t, "timeout", "upstream", `{"timeout": 0}`)
	p.DropReplies(t)
}

// DropReplies lets requests reach the server, and drops what it sends back.
func (p *Proxy) DropReplies(t T) {
	t.Helper()
	p.addToxic(t, "timeout", "downstream", `{"timeout": 0}`)
}

// Delay holds back what the server sends.
func (p *Proxy) Delay(t T, latency time.Duration) {
	t.Helper()
	p.addToxic(t, "latency", "downstream", fmt.Sprintf(`{"latency": %d}`, latency.Milliseconds()))
}

// Heal undoes every fault. It closes the connections that have had data dropped.
func (p *Proxy) Heal(t T) {
	t.Helper()
	p.proxy.Toxics.ResetToxics(context.Background())
	if !p.proxy.Enabled {
		require.NoError(t, p.proxy.Start())
	}
}

// PointAt closes all connections and sends new ones to another server, as a failover behind one address does.
func (p *Proxy) PointAt(t T, upstream string) {
	t.Helper()
	require.NoError(t, p.proxy.Update(&toxiproxy.Proxy{Listen: p.Address, Upstream: upstream, Enabled: true}))
}

func (p *Proxy) addToxic(t T, kind, stream, attributes string) {
	t.Helper()
	_, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "stream": %q, "attributes": %s}`, kind, stream, attributes)))
	require.NoError(t, err)
}
