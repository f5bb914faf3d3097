// Package source says what the rest of unstale needs of a database, and names none. The packages below it implement it.
package source

import (
	"context"
	"errors"
	"time"

	"github.com/unstale/unstale/internal/problem"
)

// ErrMoved is wrapped by an error that no retry on this Source will end, as when its address now leads to another server.
// Close it, connect again, and Resume. Any other error of Head or Upstream may pass.
var ErrMoved = errors.New("the source must be connected to again")

// Source is a connected database. It is safe for concurrent use, and its errors hold no row values.
type Source interface {
	Log
	Reader
	// Close releases the connections. A call of Follow ends with its own context.
	Close()
}

// Log is the committed changes of a database, in order, such as MySQL's binlog.
type Log interface {
	Codec
	Traits() Traits

	// CheckReadable refuses a scope with a database that is missing, or that the account may not read.
	CheckReadable(context.Context, Scope) error
	// CheckLogged refuses a scope of which the log hides some changes.
	CheckLogged(context.Context, Scope, Schema) error

	// Start returns the end of the log, with the definitions that hold exactly there.
	Start(context.Context, Scope) (Bookmark, error)
	// Resume says where to read so as to go on from a saved position. If changes may have been missed since, gap says why, for
	// people, and from is not to be used.
	Resume(ctx context.Context, saved Position) (from Position, gap string, err error)
	// Follow passes changes to the watcher until ctx ends, the connection fails or the watcher returns an error. Several
	// calls may run at once. The bookmark's schema may have been made for another scope.
	Follow(ctx context.Context, from Bookmark, w Watcher) error

	// Head is the end of the log now.
	Head(context.Context) (Position, error)
	// Upstream says how far a source that is itself a replica is behind its primary. Call it before Head.
	Upstream(context.Context) (Upstream, error)
	// Now reads the source's clock, which is the one that commit times are by.
	Now(context.Context) (time.Time, error)

	// AwaitVisible returns once a reader of the database sees every change up to the position. A log can tell of a
	// change before that. Without Traits.ConfirmsVisibility it returns at once.
	AwaitVisible(context.Context, Position) error
	// AwaitReplicas returns once every read replica has all changes up to the position. It fails only when ctx ends.
	AwaitReplicas(context.Context, Position) error

	// ConnectionProblem says why new connections cannot be made while the open ones go on working, or is nil.
	ConnectionProblem() *problem.Problem
	// ReplicaProblem names a read replica that AwaitReplicas has long been waiting for, or is nil.
	ReplicaProblem() *problem.Problem
	// RetentionProblem warns that a checkpoint of that age will soon be older than the log, or is nil.
	RetentionProblem(ctx context.Context, age time.Duration) *problem.Problem
}

// Upstream is the delay of a source behind its primary, or of a publisher behind its database. It is the zero value for a source
// that is neither.
type Upstream struct {
	// Delay, unless Unknown, is such that a Head read after the call covers every change that the primary had committed
	// Delay before the call.
	Delay   time.Duration
	Unknown bool
	// Problem says why the delay is unknown, and what to run.
	Problem *problem.Problem
	// Quiet says that the delay is unknown only because nothing has come for a while, which need be no fault.
	Quiet bool
}

// Acknowledger is a Log whose server is told what will not be read again.
type Acknowledger interface {
	// Acknowledge may let the server drop all up to the position. With nil, it only asks the server to keep what comes.
	Acknowledge(context.Context, Position) error
}

// Traits are the ways in which sources differ. They hold for the life of a Source.
type Traits struct {
	// ConfirmsVisibility says that AwaitVisible can tell when a change is visible.
	ConfirmsVisibility bool
	// HasReplicas says that the application fills its cache from read replicas.
	HasReplicas bool
	// FoldsNames says that the case of the names of databases and tables is ignored.
	FoldsNames bool
	// Published says that the log is what a publisher has sent to a broker. The Reader's database is then ahead of its Head.
	Published bool
}
