package testbed

import (
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// MySQLStandIn is a proxy that makes a real server look like one that cannot be run here. It does not speak TLS.
type MySQLStandIn struct {
	Address string

	upstream atomic.Pointer[string]
	rewrite  func(query string) string
}

// StandIn starts a proxy to the server. SHOW GLOBAL VARIABLES WHERE gives the variables, in place of the server's own.
func (m *MySQL) StandIn(t T, variables map[string]string) *MySQLStandIn {
	t.Helper()
	table := "performance_schema.global_variables"
	if m.Flavor == MariaDB {
		table = "information_schema.global_variables"
	}
	all := "SELECT LOWER(variable_name) Variable_name, variable_value Value FROM " + table + " WHERE TRUE"
	var added string
	for name, value := range variables {
		all += " AND variable_name != '" + name + "'"
		added += " UNION ALL SELECT '" + name + "', '" + value + "'"
	}
	return m.Rewriting(t, func(query string) string {
		return strings.Replace(query, "SHOW GLOBAL VARIABLES WHERE", "SELECT * FROM ("+all+added+") v WHERE", 1)
	})
}

// Rewriting starts a proxy to the server that passes each of a client's packets through rewrite.
func (m *MySQL) Rewriting(t T, rewrite func(query string) string) *MySQLStandIn {
	t.Helper()
	s := &MySQLStandIn{Address: FreeAddress(t), rewrite: rewrite}
	s.SendNewConnectionsTo(m)

	listener, err := net.Listen("tcp", s.Address)
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			defer client.Close()
			running.Go(func() { s.serve(client, &running) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return s
}

// SendNewConnectionsTo leaves the open ones where they are, as a change of a DNS name does.
func (s *MySQLStandIn) SendNewConnectionsTo(m *MySQL) { s.upstream.Store(&m.Address) }

func (s *MySQLStandIn) serve(client net.Conn, running *sync.WaitGroup) {
	defer client.Close()
	server, err := net.Dial("tcp", *s.upstream.Load())
	if err != nil {
		return
	}
	defer server.Close()
	running.Go(func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	})
	for header := make([]byte, 4); ; {
		if _, err := io.ReadFull(client, header); err != nil {
			return
		}
		sequence := uint32(header[3]) << 24
		payload := make([]byte, binary.LittleEndian.Uint32(header)-sequence)
		if _, err := io.ReadFull(client, payload); err != nil {
			return
		}
		rewritten := s.rewrite(string(payload))
		if _, err := server.Write(append(binary.LittleEndian.AppendUint32(nil, sequence|uint32(len(rewritten))), rewritten...)); err != nil {
			return
		}
	}
}
