package cli

import (
	"context"
	"errors"

	"github.com/unstale/unstale/internal/inspect/audit"
	"github.com/unstale/unstale/internal/inspect/explain"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/retry"
)

// question is the part of a command that needs the policy's servers. It is answered here or in a worker's pod, by the same
// code. It names no server, file or Secret, so whoever asks cannot lead a worker's credentials anywhere.
type question struct {
	Check       *checkQuestion       `json:"check,omitempty"`
	Explain     *explainQuestion     `json:"explain,omitempty"`
	DeadLetters *deadLettersQuestion `json:"deadLetters,omitempty"`
	Key         *keyQuestion         `json:"key,omitempty"`
	Audit       *auditQuestion       `json:"audit,omitempty"`
}

// reply is one piece of an answer.
type reply struct {
	Check *checkReport   `json:"check,omitempty"`
	Plans []explain.Plan `json:"plans,omitempty"`
	Rows  *explainedRows `json:"rows,omitempty"`
	// Following comes before the first Change.
	Following bool               `json:"following,omitempty"`
	Change    *explain.Change    `json:"change,omitempty"`
	Letter    *deadLetter        `json:"letter,omitempty"`
	Key       *explain.KeyReport `json:"key,omitempty"`
	Progress  *audit.Progress    `json:"progress,omitempty"`
	Audit     *audit.Report      `json:"audit,omitempty"`
	// Error ends a worker's answer.
	Error string `json:"error,omitempty"`
}

var errUnknownQuestion = errors.New("the worker does not know this command; use the unstale of the operator's release, or --via direct")

func (q question) isReadOnly() bool {
	return (q.DeadLetters == nil || q.DeadLetters.Decision == retry.Keep) && (q.Audit == nil || !q.Audit.Delete)
}

func (q question) isLasting() bool { return q.Audit != nil || q.Explain != nil && q.Explain.Follow }

func (q question) answer(ctx context.Context, p *policy.Policy, tell func(reply) error) error {
	switch {
	case q.Check != nil:
		return q.Check.answer(ctx, p, tell)
	case q.Explain != nil:
		return q.Explain.answer(ctx, p, tell)
	case q.Key != nil:
		return q.Key.answer(ctx, p, tell)
	case q.Audit != nil:
		return q.Audit.answer(ctx, p, tell)
	case q.DeadLetters != nil:
		return q.DeadLetters.answer(ctx, p, tell)
	}
	return errUnknownQuestion
}
