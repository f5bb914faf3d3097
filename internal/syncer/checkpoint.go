package syncer

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/jobs/values/warmup"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/conn"
	"github.com/unstale/unstale/internal/source/mysql/follower"
	"github.com/unstale/unstale/internal/source/mysql/schema"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// checkpointFormat covers the progress, the catalog and the fields of the hash that holds them.
	checkpointFormat = 1

	checkpointInterval = 250 * time.Millisecond
	// An unchanged checkpoint is written this often, which is how an idle syncer notices a rollback.
	idleCheckpointInterval = time.Second
)

// checkpoint is all that a new leader needs.
type checkpoint struct {
	Format   int           `json:"format"`
	Position conn.Position `json:"position"`
	// Rules is the fingerprint of the rules that ran.
	Rules string `json:"rules"`
	// Account is the fingerprint of the secretRef under which they ran.
	Account  string               `json:"account,omitempty"`
	Sweeps   sweep.State          `json:"sweeps,omitzero"`
	WarmUps  warmup.State         `json:"warmUps,omitempty"`
	Requests map[string]string    `json:"requests,omitempty"`
	Copies   map[string]copyCount `json:"copies,omitempty"`
	// QueueMark shows whether the retry queue still has what was handed over before Position.
	QueueMark string `json:"queueMark,omitempty"`
	// RetriesOpen says that the retry worker may yet delete keys from before Position, and that a rollback could undo
	// such a delete without bringing back its entry. No replay would repeat it.
	RetriesOpen bool `json:"retriesOpen,omitempty"`

	catalog   *schema.Catalog
	inherited bool
}

type encodedCatalog struct {
	of   *schema.Catalog
	data []byte
}

func (t *term) keepCheckpoint(ctx context.Context) {
	var last *follower.Bookmark
	var lastAt time.Time
	for wait.Beat(ctx, checkpointInterval) {
		if settled := t.settled.Load(); settled != last || time.Since(lastAt) > idleCheckpointInterval-checkpointInterval {
			t.takeRequests()
			t.saveCheckpoint(ctx)
			last, lastAt = settled, time.Now()
		}
	}
}

func (t *term) saveCheckpoint(ctx context.Context) {
	settled := *t.settled.Load()
	// A shard that cannot save is away or in debt, and either is reported by itself.
	if t.store(ctx, settled, t.target.Save) == nil {
		t.saved.Store(&settled)
	}
}

// store encodes a checkpoint for save. Sweeps are read last, since each of the other parts may stand for one.
func (t *term) store(ctx context.Context, at follower.Bookmark, save func(ctx context.Context, progress, catalog []byte) error) error {
	mark, open := t.handover.state()
	progress, err := json.Marshal(checkpoint{
		Format: checkpointFormat, Position: at.Position, Rules: t.fingerprint, Account: t.account,
		QueueMark: mark, RetriesOpen: open && !t.queueSharesFate(),
		Copies:   t.copies,
		Requests: t.requests.handled(),
		WarmUps:  t.warmer.State(),
		Sweeps:   t.sweeper.State(),
	})
	if err != nil {
		return err
	}
	catalog := t.encoded.Load()
	if catalog == nil || catalog.of != at.Catalog {
		catalog = &encodedCatalog{of: at.Catalog}
		if catalog.data, err = json.Marshal(at.Catalog); err != nil {
			return err
		}
		t.encoded.Store(catalog)
	}
	return save(ctx, progress, catalog.data)
}

// queueSharesFate is true when one master holds keys and queue, so that a lost delete comes back as an entry. In a
// Sentinel failover two masters take writes for a moment, and an entry can be settled on the new one for a delete on the old.
func (t *term) queueSharesFate() bool {
	return policy.QueueInTarget(&t.policy.Spec) && t.policy.Spec.Target.Redis.Mode == v1alpha1.RedisStandalone
}

// decodeCheckpoints returns those that can be read, oldest first, and whether any could not.
func decodeCheckpoints(stored []cache.Checkpoint) (checkpoints []checkpoint, damaged bool, err error) {
	for _, raw := range stored {
		saved := checkpoint{catalog: &schema.Catalog{}, inherited: raw.Inherited}
		err := json.Unmarshal(raw.Progress, &saved)
		if saved.Format > checkpointFormat {
			return nil, false, problem.Stalled(v1alpha1.ReasonStateUnreadable,
				"the checkpoint has format %d, and this release reads up to %d; run the later release that wrote it, or set a new spec.stateID",
				saved.Format, checkpointFormat)
		}
		if err != nil || saved.Format < 1 || json.Unmarshal(raw.Catalog, saved.catalog) != nil {
			damaged = true
			continue
		}
		checkpoints = insertInOrder(checkpoints, saved)
	}
	return checkpoints, damaged, nil
}

// insertInOrder stands in for a sort, since positions of different sources have no order.
func insertInOrder(checkpoints []checkpoint, next checkpoint) []checkpoint {
	at := slices.IndexFunc(checkpoints, func(other checkpoint) bool { return other.Position.Covers(next.Position) })
	if at < 0 {
		at = len(checkpoints)
	}
	return slices.Insert(checkpoints, at, next)
}

// ReadCatalog returns the watched tables as last checkpointed, for a worker that does not reach the source.
func ReadCatalog(ctx context.Context, from *cache.Target) ([]*row.Table, error) {
	stored, err := from.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	checkpoints, _, err := decodeCheckpoints(stored)
	if err != nil {
		return nil, err
	}
	if len(checkpoints) == 0 {
		return nil, problem.Passing(v1alpha1.ReasonStarting, "the syncer has not yet written a checkpoint")
	}
	return checkpoints[len(checkpoints)-1].catalog.Tables(), nil
}
