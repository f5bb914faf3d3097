package audit

import (
	"context"
	"slices"
	"strconv"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/jobs/values/fetch"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/value"
)

// compare gives a verdict for each key that is cached and whose row could be read. A change in flight shows as Stale.
func (a *Auditor) compare(ctx context.Context, checks []check) map[check]value.Verdict {
	verdicts := map[check]value.Verdict{}
	for chunk := range slices.Chunk(checks, maxKeysPerStep) {
		cached := a.readCache(ctx, chunk)
		var wanted []effect.Refresh
		for _, c := range chunk {
			if _, exists := cached[c.stored]; exists {
				wanted = append(wanted, c.Refresh)
			}
		}
		current := a.config.Fetcher.Fetch(ctx, wanted)
		for rule, err := range current.Failed {
			a.config.Results.noteFailure(rule, err)
		}
		for _, c := range chunk {
			found, known := current.Found[fetch.NameOf(c.Refresh)]
			switch content, exists := cached[c.stored]; {
			case !known || !exists:
			case content == nil:
				verdicts[c] = value.Opaque
			default:
				verdicts[c] = found.Value.Judge(*content, found.Content, found.Table, found.Row)
			}
		}
	}
	return verdicts
}

// readCache returns what the keys that exist hold: nil for a type other than string and hash, or for too much.
func (a *Auditor) readCache(ctx context.Context, checks []check) map[string]*value.Content {
	reads := make([]effect.Effect, len(checks))
	for i, c := range checks {
		reads[i] = effect.Effect{Verb: effect.Read, Rule: c.Rule, Key: c.stored, Arg: string(effect.Pack(strconv.Itoa(value.MaxSize)))}
	}
	outcome := a.config.Sender.Try(ctx, reads)
	for _, refusal := range outcome.Refused {
		a.config.Results.noteFailure(refusal.Rule, cache.WithoutKey(refusal.Err))
	}
	cached := map[string]*value.Content{}
	for read, answer := range outcome.Answers {
		switch answer := answer.(type) {
		case string:
			cached[read.Key] = &value.Content{Text: answer}
		case []any:
			content := &value.Content{}
			for pair := range slices.Chunk(answer, 2) {
				name, _ := pair[0].(string)
				text, _ := pair[1].(string)
				content.Fields = append(content.Fields, value.Field{Name: name, Text: text})
			}
			cached[read.Key] = content
		case int64:
			if answer != 0 {
				cached[read.Key] = nil
			}
		}
	}
	return cached
}
