package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/test/testbed"
)

// write is a writer between its two steps.
type write struct {
	*lab

	change string
	// value is what the writer takes the subject to be after its change.
	value string
}

// write takes a writer's first step.
func (l *lab) write() *write {
	l.serial++
	w := &write{lab: l, change: fmt.Sprintf(l.subject.change, l.serial)}
	l.approach.first(w)
	return w
}

func (w *write) finish() {
	w.written = time.Now()
	w.approach.second(w)
	w.deleteDue = w.approach.deletesLater
}

func (w *write) commit() {
	w.sql(w.change)
	w.value = w.selectFrom(w.source)
}

// set and delete ignore a refusal, as an application can do little else.
func (w *write) set()    { w.cache.Client.Set(ctx, key, w.value, 0) }
func (w *write) delete() { w.cache.Client.Del(ctx, key) }

// foretell caches what the change is going to give.
func (w *write) foretell() {
	trial, err := w.source.Open(w, w.database).Begin()
	require.NoError(w, err)
	_, err = trial.Exec(w.change)
	require.NoError(w, err)
	require.NoError(w, trial.QueryRow(w.subject.query).Scan(&w.value))
	require.NoError(w, trial.Rollback())
	w.set()
}

func (w *write) commitUnseen() {
	w.unstale.Freeze(w)
	w.commit()
}

// letSyncerAct returns when the commit has had its first effects. The first marker may share its batch; the second cannot.
func (w *write) letSyncerAct() {
	w.unstale.Thaw(w)
	for range 2 {
		w.serial++
		marker := fmt.Sprintf("marker:%d", w.serial)
		w.cache.Do(w, "SET", marker, "")
		w.sql(fmt.Sprintf("INSERT INTO marker VALUES (%d)", w.serial))
		testbed.Eventually(w, "the syncer reaches a marker", func() bool { return w.cache.Do(w, "EXISTS", marker) == int64(0) })
	}
}

// read is a reader that has had a hit, or else has read the database and not yet stored what it got.
type read struct {
	*lab

	resume chan struct{}
	done   chan struct{}
	err    error
}

func (l *lab) read(from *testbed.MySQL) *read {
	r, missed := &read{lab: l, resume: make(chan struct{}), done: make(chan struct{})}, make(chan *string)
	go func() {
		defer close(r.done)
		r.err = l.get(func(context.Context) (row string, _ error) {
			missed <- &row
			<-r.resume
			return row, nil
		})
	}()
	select {
	case row := <-missed:
		*row = l.selectFrom(from)
	case <-r.done:
	}
	return r
}

func (r *read) finish() {
	close(r.resume)
	<-r.done
	require.NoError(r, r.err)
}

// get is cache-aside, with leases or as it is usually written.
func (l *lab) get(load func(context.Context) (string, error)) error {
	client := l.cache.Client
	if l.approach.leases {
		cache, err := cacheaside.New[string](client, cacheaside.Options{})
		if err == nil {
			_, err = cache.Get(ctx, key, load)
		}
		return err
	}
	if client.Get(ctx, key).Err() == nil {
		return nil
	}
	row, err := load(ctx)
	if err != nil {
		return err
	}
	return client.Set(ctx, key, row, 0).Err()
}
