package conn

import (
	"crypto/tls"
	"errors"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// Codes that the client library has no name for.
const (
	codeInsecureTransport  = 3159
	codeAccountLocked      = 3118
	codeAccountLockedMaria = 4151
	codeFailedLogins       = 3955
	codeFailedLoginsMaria  = 4150
	codeQueryTimeout       = 3024
	codeQueryTimeoutMaria  = 1969
)

// errNoConnection marks the failure of a call whose pool has no connection and could open none.
var errNoConnection = errors.New("no connection")

// marked is an error that also is its mark, for errors.Is, and keeps its own text.
type marked struct{ err, mark error }

func (m marked) Error() string { return m.err.Error() }

func (m marked) Unwrap() []error { return []error{m.err, m.mark} }

// Refusal is an error that the server answered with. Its own message is left out wherever it could quote a statement
// or a row.
type Refusal struct {
	Code uint16
	text string
}

func (r *Refusal) Error() string { return r.text }

// errorCode is the server's code in err, or 0.
func errorCode(err error) uint16 {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code
	}
	if answer, ok := errors.AsType[*mysql.MyError](err); ok {
		return answer.Code
	}
	return 0
}

// IsUnreadable says that the server cannot send its binlog from where it was asked to.
func IsUnreadable(err error) bool {
	return errorCode(err) == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG
}

// TimedOut says that the server stopped a query at one of its limits. Which of them comes first is chance.
func TimedOut(err error) bool {
	code := errorCode(err)
	return code == mysql.ER_LOCK_WAIT_TIMEOUT || code == codeQueryTimeout || code == codeQueryTimeoutMaria
}

// explain turns the failure of a query or a stream into a problem.
func explain(err error, address string) *problem.Problem {
	answer, ok := errors.AsType[*mysql.MyError](err)
	if !ok {
		return problem.Passing(v1alpha1.ReasonSourceUnreachable, "lost MySQL at %s: %w", address, err)
	}
	refusal := &Refusal{Code: answer.Code, text: answer.Error()}
	switch answer.Code {
	case mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR,
		mysql.ER_COLUMNACCESS_DENIED_ERROR, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return problem.Stalled(v1alpha1.ReasonGrantMissing,
			"MySQL at %s answered %w; the account needs SELECT, and to read the binlog itself also REPLICATION SLAVE and REPLICATION CLIENT", address, refusal)
	case mysql.ER_MUST_CHANGE_PASSWORD:
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed, "MySQL at %s answered %w; set a new password with ALTER USER", address, refusal)
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_BAD_FIELD_ERROR, mysql.ER_LOCK_WAIT_TIMEOUT,
		mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED, mysql.ER_UNKNOWN_SYSTEM_VARIABLE,
		codeQueryTimeout, codeQueryTimeoutMaria, mysql.ER_USER_LIMIT_REACHED, mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
	default:
		refusal.text = (&mysql.MyError{Code: answer.Code, State: answer.State, Message: "see the server's error reference"}).Error()
	}
	return problem.Passing(v1alpha1.ReasonSourceUnreachable, "MySQL at %s answered %w", address, refusal)
}

func (e endpoint) explainLogin(err error, address string, account credentials.Account) *problem.Problem {
	if answer, ok := errors.AsType[*mysql.MyError](err); ok {
		err = answer
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch code := errorCode(err); {
	case code == mysql.ER_ACCESS_DENIED_ERROR, code == mysql.ER_ACCESS_DENIED_NO_PASSWORD_ERROR, code == mysql.ER_HOST_NOT_PRIVILEGED:
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed,
			"MySQL at %s denied access (error %d); check the user name and password in Secret %q, the hosts that the account may"+
				" connect from, and whether it requires source.mysql.tls or a client certificate.%s",
			address, code, e.spec.SecretRef.Name, account.Hint())
	case code == codeAccountLocked, code == codeAccountLockedMaria, code == mysql.ER_MUST_CHANGE_PASSWORD_LOGIN:
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed,
			"MySQL at %s says that the account in Secret %q is locked or its password has expired (error %d); mend it with ALTER USER",
			address, e.spec.SecretRef.Name, code)
	case code == codeFailedLogins, code == codeFailedLoginsMaria:
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed,
			"MySQL at %s has blocked the account after too many wrong passwords (error %d); check the password in Secret %q,"+
				" then run FLUSH PRIVILEGES", address, code, e.spec.SecretRef.Name)
	case code == mysql.ER_PLUGIN_IS_NOT_LOADED:
		// MySQL gives an unknown user a random plugin, which may be one that it has not loaded.
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed,
			"MySQL at %s answered %w; check the user name in Secret %q and the hosts that the account may connect from. If they are"+
				" right, give the account the server's default plugin with ALTER USER.%s", address, err, e.spec.SecretRef.Name, account.Hint())
	case strings.Contains(err.Error(), "auth plugin"):
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed,
			"MySQL at %s wants a login that unstale cannot give (%w); give the account in Secret %q a plain password with ALTER USER",
			address, err, e.spec.SecretRef.Name)
	case code == codeInsecureTransport, errors.Is(err, errClearText):
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed, "MySQL at %s needs TLS (%w); set source.mysql.tls", address, err)
	case unverified:
		return problem.Stalled(v1alpha1.ReasonSourceAuthFailed,
			"cannot trust MySQL at %s (%w); set source.mysql.tls.ca to its authority, and either tls.serverName to a subject alternative name"+
				" in its certificate, or tls.verify to CA if it has none, like the one that MySQL makes for itself", address, err)
	case code == mysql.ER_CON_COUNT_ERROR, code == mysql.ER_TOO_MANY_USER_CONNECTIONS, code == mysql.ER_USER_LIMIT_REACHED:
		return problem.Passing(v1alpha1.ReasonSourceUnreachable,
			"MySQL at %s takes no more connections (%w); close some, or raise max_connections or the account's limit", address, err)
	case strings.Contains(err.Error(), "does not support TLS"):
		return problem.Stalled(v1alpha1.ReasonSourceMisconfigured,
			"MySQL at %s offers no TLS; give it ssl_cert and ssl_key, or remove source.mysql.tls", address)
	}
	return problem.Passing(v1alpha1.ReasonSourceUnreachable, "cannot connect to MySQL at %s: %w; check the address and that the server is up", address, err)
}
