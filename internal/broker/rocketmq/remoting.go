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

// conn carries one request at a time.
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

// call returns the answer, whatever its code. The broker may hold it back for as long as hold. After an error the conn is of no use.
func (c *conn) call(ctx context.Context, request command, hold time.Duration) (command, error) {
	if err := c.socket.SetDeadline(time.Now().Add(broker.Timeout + hold)); err != nil {
		return command{}, err
	}
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	c.serial++
	request.Language, request.Version, request.Opaque = "GO", clientVersion, c.serial
	if c.account.Username != "" {
		request.Fields = sign(request, c.account)
	}
	header, _ := json.Marshal(request) // every value of these types can be marshalled
	frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(request.Body)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(header)))
	if _, err := c.socket.Write(slices.Concat(frame, header, request.Body)); err != nil {
		return command{}, err
	}
	for {
		answer, err := readCommand(c.in)
		if err != nil || answer.Flag&answerFlag != 0 && answer.Opaque == c.serial {
			return answer, err
		}
	}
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
