package rocketmq

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// The codes of requests.
const (
	sendMessage  = 10
	pullMessages = 11
	updateOffset = 15
	createTopic  = 17
	getMaxOffset = 30
	getMinOffset = 31
	getRoute     = 105
	getCluster   = 106
)

// The codes of answers.
const (
	success      = 0
	noPermission = 16
	noSuchTopic  = 17
	nothingNew   = 19
	pullAgain    = 20
	offsetMoved  = 21
	noSuchGroup  = 26
)

const (
	answerFlag = 1
	// clientVersion is the place of 4.9.4 in the broker's list of versions.
	clientVersion = 401
	// maxFrameBytes is four times the broker's default, and leaves room for a message that is too large to be used.
	maxFrameBytes = 64 << 20
)

type fields = map[string]string

// command is a request or an answer. A frame is its length, the length of its JSON header, the header and the body.
type command struct {
	Code     int    `json:"code"`
	Language string `json:"language"`
	Version  int    `json:"version"`
	Opaque   int32  `json:"opaque"`
	Flag     int    `json:"flag"`
	Remark   string `json:"remark,omitempty"`
	Fields   fields `json:"extFields,omitempty"`
	Body     []byte `json:"-"`
}

// refusal is an answer that is no success.
type refusal struct {
	code   int
	remark string
}

func (r *refusal) Error() string { return fmt.Sprintf("code %d, %.200q", r.code, r.remark) }

// conn is for one goroutine at a time.
type conn struct {
	socket  net.Conn
	in      *bufio.Reader
	account credentials.Account
	serial  int32
}

func dial(ctx context.Context, address string, config *tls.Config, account credentials.Account) (*conn, error) {
	socket, err := broker.Dial(ctx, address, config)
	if err != nil {
		return nil, err
	}
	return &conn{socket: socket, in: bufio.NewReader(socket), account: account}, nil
}

// call returns the answers in the order of the requests, whatever their codes. The broker may hold them back for as long as hold.
// After an error the conn is of no use.
func (c *conn) call(ctx context.Context, hold time.Duration, requests ...command) ([]command, error) {
	if err := c.socket.SetDeadline(time.Now().Add(broker.Timeout + hold)); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	var frames []byte
	first := c.serial
	for _, request := range requests {
		request.Language, request.Version, request.Opaque = "GO", clientVersion, c.serial
		if c.serial++; c.account.Username != "" {
			request.Fields = sign(request, c.account)
		}
		header, _ := json.Marshal(request) // every value of these types can be marshalled
		frames = binary.BigEndian.AppendUint32(frames, uint32(4+len(header)+len(request.Body)))
		frames = append(append(binary.BigEndian.AppendUint32(frames, uint32(len(header))), header...), request.Body...)
	}
	if _, err := c.socket.Write(frames); err != nil {
		return nil, err
	}
	answers := make([]command, len(requests))
	for left := len(requests); left > 0; {
		answer, err := readCommand(c.in)
		if err != nil {
			return nil, err
		}
		// A broker sends requests of its own too.
		if i := int(answer.Opaque - first); answer.Flag&answerFlag != 0 && i >= 0 && i < len(answers) && answers[i].Flag == 0 {
			answers[i], left = answer, left-1
		}
	}
	return answers, nil
}

func readCommand(in io.Reader) (c command, err error) {
	var lengths struct{ Frame, Header uint32 }
	if err := binary.Read(in, binary.BigEndian, &lengths); err != nil {
		return c, err
	}
	// The header's length has its encoding in the top byte. A server answers in that of the request, and JSON is 0.
	if lengths.Frame > maxFrameBytes || lengths.Frame < 4 || lengths.Header > lengths.Frame-4 {
		return c, fmt.Errorf("the answer is not RocketMQ's, or is larger than %d MiB", maxFrameBytes>>20)
	}
	frame := make([]byte, lengths.Frame-4)
	if _, err := io.ReadFull(in, frame); err != nil {
		return c, err
	}
	c.Body = frame[lengths.Header:]
	return c, json.Unmarshal(frame[:lengths.Header], &c)
}

// sign adds what RocketMQ's ACL asks for: an HMAC over the fields' values in the order of their names, and the body.
func sign(request command, account credentials.Account) fields {
	signed := fields{"AccessKey": account.Username}
	maps.Copy(signed, request.Fields)
	mac := hmac.New(sha1.New, []byte(account.Password))
	for _, name := range slices.Sorted(maps.Keys(signed)) {
		mac.Write([]byte(signed[name]))
	}
	mac.Write(request.Body)
	signed["Signature"] = base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return signed
}
