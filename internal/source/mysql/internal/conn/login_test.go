package conn

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// MySQL hides which accounts exist by giving each unknown name a random plugin, so one name proves little.
func TestUnknownAccountsAreRefusedWhicheverPluginTheyDraw(t *testing.T) {
	eachFlavor(t, testbed.Flavors, func(t *testing.T, flavor testbed.Flavor) {
		mysql := testbed.SharedMySQL(t, flavor)
		spec := mysql.Spec(mysql.Database(t))
		for i := range 30 {
			for _, password := range []string{"p", ""} {
				requireRefused(t, spec, account(fmt.Sprint("unknown", i), password), v1alpha1.ReasonSourceAuthFailed, "check the user name")
			}
		}
	})
}

func TestAnAccountBlockedByWrongPasswordsIsNamed(t *testing.T) {
	eachFlavor(t, families, func(t *testing.T, flavor testbed.Flavor) {
		var mysql *testbed.MySQL
		if flavor == testbed.MariaDB {
			mysql = testbed.StartMySQL(t, flavor, "--max-password-errors=1")
			mysql.Exec(t, "", "CREATE USER blocked IDENTIFIED BY 'p'")
		} else {
			mysql = testbed.SharedMySQL(t, flavor)
			mysql.Exec(t, "", "CREATE USER blocked IDENTIFIED BY 'p' FAILED_LOGIN_ATTEMPTS 1 PASSWORD_LOCK_TIME 1")
		}
		mysql.Exec(t, "", "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO blocked")
		spec := mysql.Spec(mysql.Database(t))
		requireRefused(t, spec, account("blocked", "wrong"), v1alpha1.ReasonSourceAuthFailed, "password")
		requireRefused(t, spec, account("blocked", "p"), v1alpha1.ReasonSourceAuthFailed, "FLUSH PRIVILEGES")
		mysql.Exec(t, "", "FLUSH PRIVILEGES")
		connect(t, spec, account("blocked", "p"))
	})
}

func TestTLS(t *testing.T) {
	eachFlavor(t, families, func(t *testing.T, flavor testbed.Flavor) {
		certificates := testbed.NewCertificates(t)
		mysql := testbed.StartMySQL(t, flavor, append(certificates.MySQLFlags(), "--require-secure-transport=ON")...)
		mysql.Exec(t, "", "ALTER USER "+testbed.User+" REQUIRE X509")
		spec, secrets := mysql.Spec(mysql.Database(t)), testbed.Secrets()
		requireRefused(t, spec, secrets, v1alpha1.ReasonSourceAuthFailed, "source.mysql.tls")

		spec.TLS = testbed.NewCertificates(t).Spec(t, secrets)
		requireRefused(t, spec, secrets, v1alpha1.ReasonSourceAuthFailed, "cannot trust")

		spec.TLS = certificates.Spec(t, secrets)
		connect(t, spec, secrets) // Its checks read the binlog, too.

		spec.TLS.ServerName = "another.example"
		requireRefused(t, spec, secrets, v1alpha1.ReasonSourceAuthFailed, "cannot trust")

		spec.TLS.ServerName, spec.TLS.ClientCertSecretRef = "", nil
		requireRefused(t, spec, secrets, v1alpha1.ReasonSourceAuthFailed, "client certificate")
	})
}

// The PAM and LDAP plugins ask for the password as it is.
func TestPasswordIsNeverSentInClearText(t *testing.T) {
	spec, received := askingFor(t, "mysql_clear_password")
	requireRefused(t, spec, testbed.Secrets(), v1alpha1.ReasonSourceAuthFailed, "clear text")
	require.NotContains(t, string(<-received), testbed.Password)
}

func TestAPluginThatWeLackIsNamed(t *testing.T) {
	spec, received := askingFor(t, "authentication_kerberos_client")
	requireRefused(t, spec, testbed.Secrets(), v1alpha1.ReasonSourceAuthFailed, "authentication_kerberos_client")
	require.NotContains(t, string(<-received), testbed.Password)
}

// askingFor starts a stand-in that greets like MySQL and then switches to a plugin. The channel gets the client's answer.
func askingFor(t *testing.T, plugin string) (v1alpha1.MySQL, <-chan []byte) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	received := make(chan []byte, 1)
	go func() {
		defer close(received)
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		defer socket.Close()
		send := func(sequence byte, payload string) {
			_, _ = socket.Write(append([]byte{byte(len(payload)), 0, 0, sequence}, payload...))
		}
		send(0, "\x0a8.4.0\x00\x01\x00\x00\x0012345678\x00\x00\x82\x2d\x02\x00\x08\x00\x15"+strings.Repeat("\x00", 10)+"123456789012\x00mysql_native_password\x00")
		_, _ = socket.Read(make([]byte, 4096))
		send(2, "\xfe"+plugin+"\x00")
		rest, _ := io.ReadAll(socket)
		received <- rest
	}()
	return v1alpha1.MySQL{Address: listener.Addr().String(), Database: "shop", SecretRef: v1alpha1.SecretRef{Name: "mysql"}}, received
}
