package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// silenceTimeout is how long a relay may be silent before its standby is tried.
	silenceTimeout = 5 * HeartbeatEvery
	// patience is how long streams may keep breaking before Read gives up.
	patience    = 5 * time.Second
	reopenPause = 50 * time.Millisecond
	// chunksAhead is how many chunks wait for the handler, and how many it takes in a row, since each Idle closes a batch.
	chunksAhead = 8
)

var errSilent = fmt.Errorf("no change and no heartbeat in %s", silenceTimeout)

// Read is binlog.Read for a member. When a stream breaks, as when the standby takes over, it goes on from the very event that it had reached.
func Read(ctx context.Context, server *conn.Server, from conn.Position, h Handler) error {
	woken := wait.NewSignal()
	d := &decoder{handler: h, info: server.Info(), from: from, wake: woken.Raise}
	var failingSince time.Time
	for pause := reopenPause; ; pause *= 2 {
		opened := time.Now()
		err := d.stream(ctx, server, from, woken)
		cause, isBroken := errors.AsType[broken](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !isBroken:
			return err
		}
		done := from
		if d.cursor != nil {
			done = d.cursor.Done()
		}
		if failingSince.IsZero() || time.Since(opened) > patience || !from.Covers(done) {
			failingSince, pause = time.Now(), reopenPause
		}
		if found := problem.From(cause, ""); found.Stalled || errors.Is(cause, source.ErrMoved) || time.Since(failingSince) > patience {
			return cause.error
		}
		wait.Sleep(ctx, pause)
		// The server may have been restored or reset meanwhile.
		var gap string
		if from, gap, err = server.Resume(ctx, done); err != nil {
			return err
		} else if gap != "" {
			return problem.Passing(v1alpha1.ReasonSourceUnreachable, "%s", gap)
		}
	}
}

// stream has a goroutine of its own read the chunks, since a response cannot be woken from a read.
func (d *decoder) stream(ctx context.Context, server *conn.Server, from conn.Position, woken wait.Signal) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	received := conn.Received{Events: d.received}
	if d.received > 0 {
		seen := d.cursor.Seeing().To
		received.File, received.Offset = seen.File, seen.Offset
	}
	body, err := server.Membership().Subscribe(ctx, from, received)
	if err != nil {
		return broken{err}
	}
	defer body.Close()
	chunks := make(chan []byte, chunksAhead)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer cancel(nil)
	reading.Go(func() {
		defer close(chunks)
		cancel(readChunks(ctx, body, chunks, func() { cancel(errSilent) }))
	})
	d.beginStream()
	for inARow := 0; ; inARow++ {
		if d.cursor != nil && (len(chunks) == 0 || inARow >= chunksAhead) {
			inARow = 0
			if err := d.handler.Idle(); err != nil {
				return err
			}
		}
		select {
		case <-woken:
			inARow = chunksAhead
		case chunk, open := <-chunks:
			if !open {
				return broken{problem.Passing(v1alpha1.ReasonRelayUnreachable, "lost the relay: %w", context.Cause(ctx))}
			}
			if len(chunk) == 0 && len(d.parts) > 0 && !d.cursor.InTransaction() {
				d.parts = nil
			}
			if err := d.chunk(chunk); err != nil {
				return err
			}
			Recycle(chunk)
		}
	}
}

func readChunks(ctx context.Context, body io.Reader, chunks chan<- []byte, giveUp func()) error {
	silence := time.AfterFunc(silenceTimeout, giveUp)
	defer silence.Stop()
	var length [lengthSize]byte
	for {
		if _, err := io.ReadFull(body, length[:]); err != nil {
			return err
		}
		size := binary.LittleEndian.Uint32(length[:])
		if size > maxChunk {
			return errMalformed
		}
		chunk := newChunk(int(size))
		if _, err := io.ReadFull(body, chunk); err != nil {
			return err
		}
		silence.Stop()
		if err := wait.Send(ctx, chunks, chunk); err != nil {
			return err
		}
		silence.Reset(silenceTimeout)
	}
}
