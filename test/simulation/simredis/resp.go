package simredis

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unstale/unstale/test/simulation/simnet"
)

// A reply is a string, an int, a []any of replies, nil, or one of these.
type (
	// Error is an error reply, which begins with its code.
	Error string
	// status is a simple string, such as OK.
	status string
)

const ok = status("OK")

// Serve answers a client that has dialled the address, until the connection ends.
func (r *Redis) Serve(address string, socket *simnet.Socket) {
	shard := r.shards[slices.IndexFunc(r.shards, func(s *Shard) bool { return slices.Contains(s.Addresses(), address) })]
	to, in, asking := shard.connect(), bufio.NewReader(socket), false
	var out []byte
	for {
		words, err := readCommand(in)
		if shard.Frozen.Pass(nil); err != nil || socket.Broken() {
			return
		}
		var reply any
		if words[0] = strings.ToUpper(words[0]); words[0] == "XREAD" {
			reply = r.awaitEntries(to, address, words, socket)
		} else {
			reply, _ = r.answer(to, address, asking, words)
		}
		asking = words[0] == "ASKING"
		if out = appendReply(out, reply); in.Buffered() == 0 {
			if _, err := socket.Write(out); err != nil {
				return
			}
			out = out[:0]
		}
	}
}

func (r *Redis) answer(to *server, address string, asking bool, words []string) (reply any, appended <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return call{shard: to.shard, master: to.shard.addresses[0] == address, asking: asking, remote: true}.run(words), r.appended
}

// awaitEntries is XREAD COUNT n BLOCK milliseconds STREAMS ...
func (r *Redis) awaitEntries(to *server, address string, words []string, socket *simnet.Socket) any {
	limit := time.NewTimer(time.Duration(number(words[4])) * time.Millisecond)
	defer limit.Stop()
	for {
		reply, appended := r.answer(to, address, false, words)
		if reply != nil {
			return reply
		}
		select {
		case <-appended:
		case <-limit.C:
			return nil
		case <-socket.Closed():
			return nil
		}
	}
}

func readCommand(in *bufio.Reader) ([]string, error) {
	count, err := readLength(in)
	words := make([]string, count)
	for i := 0; i < count && err == nil; i++ {
		var length int
		if length, err = readLength(in); err == nil {
			word := make([]byte, length+len("\r\n"))
			_, err = io.ReadFull(in, word)
			words[i] = string(word[:length])
		}
	}
	return words, err
}

// readLength reads a line such as *3 or $5.
func readLength(in *bufio.Reader) (int, error) {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(line[1 : len(line)-2]))
}

func appendReply(out []byte, reply any) []byte {
	header := func(kind byte, n int) []byte {
		return append(strconv.AppendInt(append(out, kind), int64(n), 10), "\r\n"...)
	}
	switch reply := reply.(type) {
	case status:
		return append(out, "+"+reply+"\r\n"...)
	case Error:
		return append(out, "-"+reply+"\r\n"...)
	case int:
		return header(':', reply)
	case string:
		return append(append(header('$', len(reply)), reply...), "\r\n"...)
	case []any:
		out = header('*', len(reply))
		for _, item := range reply {
			out = appendReply(out, item)
		}
		return out
	}
	return header('$', -1)
}
