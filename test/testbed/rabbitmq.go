package testbed

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// RabbitMQ is a broker with no plugins. Its user may do anything in the virtual host "/".
type RabbitMQ struct {
	*Process
	Address  string
	User     string
	Password string
}

// SharedRabbitMQ returns the test binary's one broker. Do not stop it.
func SharedRabbitMQ(t T) *RabbitMQ {
	t.Helper()
	return share(t, "rabbitmq", func(t T) *RabbitMQ { return StartRabbitMQ(t) })
}

// StartRabbitMQ starts a broker of the test's own. The settings are further lines of rabbitmq.conf.
func StartRabbitMQ(t T, settings ...string) *RabbitMQ {
	t.Helper()
	program := Tool(t, "rabbitmq", "rabbitmq-server")
	portMapper := startPortMapper(t)
	r := &RabbitMQ{Address: FreeAddress(t), User: User, Password: Password}
	r.Process = newProcess(t, program, func(context.Context) error {
		connection, err := amqp.Dial(r.URL())
		if err != nil {
			return err
		}
		return connection.Close()
	})
	r.startUp = 4 * Patience // it computes for many seconds, on one thread
	config := fmt.Sprintf("listeners.tcp.default = %s\ndefault_user = %s\ndefault_pass = %s\nlog.console.level = warning\n%s\n",
		r.Address, r.User, r.Password, strings.Join(settings, "\n"))
	r.Env = []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
		"HOME=" + r.Dir,
		"ERL_EPMD_ADDRESS=" + loopback,
		"ERL_EPMD_PORT=" + Port(portMapper),
		"RABBITMQ_NODENAME=rabbit@localhost",
		"RABBITMQ_DIST_PORT=" + Port(FreeAddress(t)),
		"RABBITMQ_CONFIG_FILE=" + r.Write(t, "rabbitmq.conf", config),
		"RABBITMQ_CONF_ENV_FILE=" + r.Write(t, "env.conf", ""),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + r.Write(t, "advanced.config", "[]."),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + r.Write(t, "plugins", "[]."),
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(r.Dir, "data"),
		"RABBITMQ_LOG_BASE=" + r.Dir,
		"RABBITMQ_LOGS=-",
		// One scheduler that does not spin, and Erlang's own port on loopback.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 1 +sbwt none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		// With this the start script becomes the broker instead of its parent, so the broker dies with the test binary.
		"RUNNING_UNDER_SYSTEMD=true",
	}
	r.Start(t)
	return r
}

// URL is for amqp.Dial.
func (r *RabbitMQ) URL() string {
	return fmt.Sprintf("amqp://%s:%s@%s/", r.User, r.Password, r.Address)
}

// AwaitQueuesStored must precede a Kill. The broker writes a new quorum queue into its register up to half a second after it has
// confirmed it, and if it is killed in between, that queue never answers again.
func (r *RabbitMQ) AwaitQueuesStored(t T) {
	t.Helper()
	dir := filepath.Join(r.Dir, "data", "rabbit@localhost", "quorum", "rabbit@localhost")
	Eventually(t, "the broker has registered its queues", func() bool {
		register, readErr := os.ReadFile(filepath.Join(dir, "names.dets"))
		entries, listErr := os.ReadDir(dir)
		return readErr == nil && listErr == nil && !slices.ContainsFunc(entries, func(queue os.DirEntry) bool {
			return queue.IsDir() && !bytes.Contains(register, []byte(queue.Name()))
		})
	})
}

// startPortMapper starts Erlang's epmd, which the broker would otherwise leave behind as a daemon on every interface.
func startPortMapper(t T) (address string) {
	t.Helper()
	address = FreeAddress(t)
	epmd := newProcess(t, Tool(t, "rabbitmq", "epmd"), func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	epmd.Args = []string{"-address", loopback, "-port", Port(address)}
	epmd.Start(t)
	return address
}
