package stream

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
)

// Cascades lets the source look back for the rows that its log does not show.
type Cascades struct {
	// LookBack and CommitDelay are those of source.Completer.
	LookBack, CommitDelay time.Duration
	Counts                *CascadeCounts
}

// CascadeCounts counts cascades by their way, for the metrics and for status. It is safe for concurrent use.
type CascadeCounts struct{ byWay map[source.Way]*atomic.Int64 }

// NewCascadeCounts registers the metric.
func NewCascadeCounts(registry prometheus.Registerer) *CascadeCounts {
	c := &CascadeCounts{map[source.Way]*atomic.Int64{source.FromParent: {}, source.LookedBack: {}, source.Swept: {}}}
	for way, count := range c.byWay {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "unstale_cascades_total", ConstLabels: prometheus.Labels{"way": string(way)},
			Help: "Changed rows that set off a foreign key which the source does not log, by the way that their keys were found.",
		}, func() float64 { return float64(count.Load()) }))
	}
	return c
}

// Report is nil before the first cascade.
func (c *CascadeCounts) Report() *v1alpha1.Cascades {
	counts := v1alpha1.Cascades{
		FromParent: c.byWay[source.FromParent].Load(), LookedBack: c.byWay[source.LookedBack].Load(), Swept: c.byWay[source.Swept].Load(),
	}
	if counts == (v1alpha1.Cascades{}) {
		return nil
	}
	return &counts
}

var _ source.Completer = (*reader)(nil)

func (r *reader) LookBack() (span, commitDelay time.Duration) {
	if r.cascades == nil {
		return 0, 0
	}
	return r.cascades.LookBack, r.cascades.CommitDelay
}

func (r *reader) Cascaded(way source.Way, rows int) {
	if r.cascades != nil {
		r.cascades.Counts.byWay[way].Add(int64(rows))
	}
}

func (r *reader) BindPartial(table *row.Table) source.PartialBinding {
	return partialBinding{r.rules.Bind(table, r.among...), r, func(rule *rules.Rule, cause string) {
		r.sweep(rule, cause)
		r.inPlaceOfLookBack(rule)
	}}
}

// inPlaceOfLookBack marks the sweep that has just been asked for.
func (r *reader) inPlaceOfLookBack(rule *rules.Rule) {
	if r.cascades == nil {
		r.causes[rule].forLookBack = r.cursor.Seen()
	}
}

type partialBinding struct {
	*rules.Binding

	reader *reader
	sweep  func(*rules.Rule, string)
}

func (b partialBinding) Known(absent []int, before, after row.Row) (more bool, err error) {
	b.reader.touch()
	more = b.MapKnown(absent, before, after, &b.reader.work, b.sweep)
	return more, b.reader.flushIfFull()
}

func (b partialBinding) Rest(absent []int, before, after row.Row) error {
	b.reader.touch()
	b.MapRest(absent, before, after, &b.reader.work, b.sweep)
	return b.reader.flushIfFull()
}
