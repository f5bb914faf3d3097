package kubebed

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/unstale/unstale/test/testbed"
)

// StartNode adds a node whose kubelet only forwards ports, to this machine's loopback. It returns the node's name.
func (s *APIServer) StartNode(t testbed.T) string {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(forwardPort))
	t.Cleanup(kubelet.Close)
	address := kubelet.Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "node-"}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}}
	require.NoError(t, s.Admin.Create(context.Background(), node))
	return node.Name
}

// forwardPort serves one forwarded connection: a stream for errors, and then one for data.
func forwardPort(reply http.ResponseWriter, request *http.Request) {
	if _, err := httpstream.Handshake(request, reply, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	type opened struct {
		httpstream.Stream
		replied <-chan struct{}
	}
	streams := make(chan opened, 2)
	connection := spdy.NewResponseUpgrader().UpgradeResponse(reply, request, func(stream httpstream.Stream, replied <-chan struct{}) error {
		streams <- opened{stream, replied}
		return nil
	})
	if connection == nil {
		return
	}
	defer connection.Close()
	var pair [2]opened
	for i := range pair {
		select {
		case pair[i] = <-streams:
			<-pair[i].replied
		case <-connection.CloseChan():
			return
		}
	}
	causes, data := pair[0], pair[1]
	if port, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", data.Headers().Get(corev1.PortHeader))); err != nil {
		_, _ = io.WriteString(causes, err.Error())
	} else {
		var copying sync.WaitGroup
		defer copying.Wait()
		copying.Go(func() {
			_, _ = io.Copy(port, data)
			_ = port.Close()
		})
		_, _ = io.Copy(data, port)
	}
	_, _ = causes.Close(), data.Close()
	<-connection.CloseChan()
}
