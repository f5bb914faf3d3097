package testbed

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// serve accepts connections until the test ends, and then closes them. handle must return once its connection is closed.
func serve(t T, handle func(net.Conn)) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", FreeAddress(t))
	require.NoError(t, err)
	var open sync.Map
	var accepting, handling sync.WaitGroup
	accepting.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			open.Store(conn, true)
			handling.Go(func() {
				defer open.Delete(conn)
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		for conn := range open.Range {
			conn.(net.Conn).Close()
		}
		handling.Wait()
	})
	return listener.Addr().String()
}

// Forwarder is an address like a Service's or a DNS name: when it changes, open connections stay where they are.
type Forwarder struct {
	Address string

	upstreams atomic.Pointer[[]string]
	turns     atomic.Uint32
}

// StartForwarder starts a forwarder in this process.
func StartForwarder(t T, upstream string) *Forwarder {
	t.Helper()
	f := new(Forwarder)
	f.LeadTo(upstream)
	f.Address = serve(t, func(client net.Conn) {
		upstreams := *f.upstreams.Load()
		server, err := net.Dial("tcp", upstreams[int(f.turns.Add(1))%len(upstreams)])
		if err != nil {
			return
		}
		var replies sync.WaitGroup
		replies.Go(func() {
			_, _ = io.Copy(client, server)
			client.Close()
		})
		_, _ = io.Copy(server, client)
		server.Close()
		replies.Wait()
	})
	return f
}

// LeadTo sends new connections to the upstreams in turn.
func (f *Forwarder) LeadTo(upstreams ...string) { f.upstreams.Store(&upstreams) }

// Ask sends a command to a server over a connection that belongs to one client, and returns the reply in RESP.
type Ask func(server *Redis, command ...string) string

// StartRedisFront starts a stand-in for a managed Redis. answer gives each command's reply, in RESP2. The command's name is in
// upper case.
func StartRedisFront(t T, answer func(command []string, ask Ask) string) (address string) {
	t.Helper()
	return serve(t, func(client net.Conn) {
		links := map[*Redis]*link{}
		defer func() {
			for _, l := range links {
				l.conn.Close()
			}
		}()
		ask := func(server *Redis, command ...string) string {
			if links[server] == nil {
				conn, err := net.Dial("tcp", server.Address)
				if err != nil {
					return shardAway
				}
				links[server] = &link{conn, bufio.NewReader(conn)}
			}
			reply, err := links[server].ask(command)
			if err != nil {
				links[server].conn.Close()
				delete(links, server)
				return shardAway
			}
			return reply
		}
		for commands := bufio.NewReader(client); ; {
			_, command, err := readRESP(commands)
			if err != nil {
				return
			}
			command[0] = strings.ToUpper(command[0])
			reply := "-ERR unknown command 'HELLO'\r\n"
			if command[0] != "HELLO" {
				reply = answer(command, ask)
			}
			if _, err := io.WriteString(client, reply); err != nil {
				return
			}
		}
	})
}

const shardAway = "-ERR the shard is away\r\n"

type link struct {
	conn    net.Conn
	replies *bufio.Reader
}

func (l *link) ask(command []string) (string, error) {
	if _, err := io.WriteString(l.conn, RESPList(command...)); err != nil {
		return "", err
	}
	reply, _, err := readRESP(l.replies)
	return reply, err
}

// RESPText encodes a string.
func RESPText(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

// RESPList encodes a list of strings.
func RESPList(texts ...string) string {
	var list strings.Builder
	fmt.Fprintf(&list, "*%d\r\n", len(texts))
	for _, text := range texts {
		list.WriteString(RESPText(text))
	}
	return list.String()
}

// RESPTexts returns all strings in a reply, however deeply they are nested.
func RESPTexts(reply string) []string {
	_, texts, _ := readRESP(bufio.NewReader(strings.NewReader(reply)))
	return texts
}

func readRESP(from *bufio.Reader) (raw string, texts []string, err error) {
	if raw, err = from.ReadString('\n'); err != nil {
		return "", nil, err
	}
	size, _ := strconv.Atoi(strings.TrimSpace(raw[1:]))
	if raw[0] == '$' && size >= 0 {
		text := make([]byte, size+2)
		_, err = io.ReadFull(from, text)
		return raw + string(text), []string{string(text[:size])}, err
	}
	whole := []string{raw}
	for ; raw[0] == '*' && size > 0; size-- {
		item, inner, err := readRESP(from)
		if err != nil {
			return "", nil, err
		}
		whole, texts = append(whole, item), append(texts, inner...)
	}
	return strings.Join(whole, ""), texts, nil
}
