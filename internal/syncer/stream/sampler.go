package stream

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

const (
	sampleInterval = time.Second
	// sampleLife is how long a sample of the head counts as proof that nothing else has been committed.
	sampleLife = 3 * sampleInterval
	// minSampleGap paces the samples that are asked for out of turn.
	minSampleGap = 100 * time.Millisecond
	// maxSamples bounds the samples of a long backlog.
	maxSamples = 512
)

// Sampler keeps asking the source for the head of its log, which shows changes that the stream has yet to bring.
type Sampler struct {
	log       source.Log
	watermark *Watermark
	hurry     wait.Signal
	lastAsked atomic.Pointer[time.Time]
}

// NewSampler returns a Sampler for the Watermark and its Lag.
func NewSampler(log source.Log, watermark *Watermark) *Sampler {
	return &Sampler{log: log, watermark: watermark, hurry: wait.NewSignal()}
}

// SampleAfter asks for a sample out of turn, unless one has been begun after the given time.
func (s *Sampler) SampleAfter(t time.Time) {
	if last := s.lastAsked.Load(); last == nil || !last.After(t) {
		s.hurry.Raise()
	}
}

// Run also passes each head to onHead. It outlasts a failure, since the stream may be working all the same, unless the source
// must be connected to again.
func (s *Sampler) Run(ctx context.Context, onHead func(source.Position)) error {
	for {
		asked := time.Now()
		s.lastAsked.Store(&asked)
		upstream, upstreamErr := s.log.Upstream(ctx)
		head, err := s.log.Head(ctx)
		if errors.Is(err, source.ErrMoved) {
			return err
		} else if errors.Is(upstreamErr, source.ErrMoved) {
			return upstreamErr
		}
		if err == nil {
			s.watermark.lag.sample(head)
			if err = upstreamErr; err == nil {
				s.watermark.sampled(head, asked, upstream)
			}
			onHead(head)
		}
		if err != nil {
			s.watermark.failed(err)
		}
		select {
		case <-time.After(wait.UntilTick(SampleInterval(s.watermark.bound))):
		case <-s.hurry:
			wait.Sleep(ctx, minSampleGap-time.Since(asked))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// thinned drops every second sample of a full list.
func thinned[Sample any](samples []Sample) []Sample {
	if len(samples) < maxSamples {
		return samples
	}
	for i := range maxSamples / 2 {
		samples[i] = samples[2*i]
	}
	return samples[:maxSamples/2]
}
