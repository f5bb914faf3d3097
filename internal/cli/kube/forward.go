package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// causeGrace is how long the kubelet may take to say why a connection has ended.
const causeGrace = 200 * time.Millisecond

// forward connects to a port on a pod's loopback. Unlike kubectl port-forward it opens no port here, which other users of this
// machine could use. The library's dialers take no context; http.Transport leaves a dial behind once its request has ended.
func (n *Namespace) forward(_ context.Context, pod, port string) (net.Conn, error) {
	connection, err := n.upgrade(pod)
	if err != nil {
		return nil, err
	}
	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, port)
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return connection.CreateStream(headers)
	}
	t := &tunnel{connection: connection, cause: make(chan []byte, 1)}
	causes, err := open(corev1.StreamTypeError)
	if err == nil {
		_ = causes.Close() // only our half
		go func() {
			cause, _ := io.ReadAll(io.LimitReader(causes, 1<<10))
			t.cause <- cause
		}()
		t.Stream, err = open(corev1.StreamTypeData)
	}
	if err != nil {
		_ = connection.Close()
		return nil, err
	}
	return t, nil
}

// upgrade tries WebSocket, which passes most proxies, and then SPDY, which older clusters need.
func (n *Namespace) upgrade(pod string) (httpstream.Connection, error) {
	url, _, err := rest.DefaultServerUrlFor(n.config)
	if err != nil {
		return nil, err
	}
	url.Path = path.Join("/", url.Path, "api/v1/namespaces", n.Name, "pods", pod, "portforward")
	overWebSocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, n.config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(n.config)
	if err != nil {
		return nil, err
	}
	overSPDY := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	var refusal error
	connection, _, err := portforward.NewFallbackDialerForStreaming(overWebSocket, overSPDY, func(err error) bool {
		if failure, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok && apierrors.IsForbidden(failure.Cause) {
			refusal = failure.Cause
		}
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	if err != nil && refusal != nil {
		return nil, n.lacksPods(refusal)
	}
	return connection, err
}

// tunnel is one forwarded connection. It has no deadlines, which http.Transport does not need.
type tunnel struct {
	httpstream.Stream

	connection httpstream.Connection
	// cause gets what the kubelet says of a failure, such as that nothing listens.
	cause chan []byte
}

func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.Stream.Read(p)
	if err != nil {
		select {
		case cause := <-t.cause:
			if len(cause) > 0 {
				err = errors.New(string(cause))
			}
		case <-time.After(causeGrace):
		}
	}
	return n, err
}

func (t *tunnel) Close() error                   { return t.connection.Close() }
func (*tunnel) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*tunnel) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*tunnel) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*tunnel) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*tunnel) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
