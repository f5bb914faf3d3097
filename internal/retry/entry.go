package retry

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/rules/effect"
)

const (
	formatVersion = 1
	// shortIDLength keeps IDs short enough to type, and unique among as many dead letters as can be kept.
	shortIDLength = 16
	// maxKeptMessage bounds what a dead letter keeps of an application's malformed message.
	maxKeptMessage = 2048
)

// Entry is an effect that is yet to be carried out. Its JSON is the stored format; keys are bytes, since JSON text cannot hold all.
type Entry struct {
	Verb string `json:"verb,omitempty"`
	Key  []byte `json:"key,omitempty"`
	Arg  []byte `json:"arg,omitempty"`
	// Rule is a name, because indexes change with the policy.
	Rule string `json:"rule,omitempty"`
	// Templates is TemplatesOf the rule when the entry was made. It shows whether the rule has been edited since.
	Templates string `json:"templates,omitempty"`
	// Published marks an application's entry. It follows from where the message arrived, never from what it says.
	Published bool `json:"published,omitempty"`
	// Unreadable is a message that could not be understood. Such an entry has no key, and Error has the reason.
	Unreadable []byte `json:"unreadable,omitempty"`
	Attempts   int32  `json:"attempts"`
	// Error may quote the key, so it is not for logs or status.
	Error         string    `json:"error,omitempty"`
	FirstFailedAt time.Time `json:"firstFailedAt"`
	LastFailedAt  time.Time `json:"lastFailedAt"`
	// Waited is how long the key had been stale at FirstFailedAt. It is stored as text, since Lua would round a large number.
	Waited time.Duration `json:"waited,omitempty,string"`
}

// EntryFor is the entry for an effect of the named rule that Redis has just refused.
func EntryFor(rule string, refusal effect.Refusal) Entry {
	e := Entry{Verb: refusal.Verb.String(), Key: []byte(refusal.Key), Arg: []byte(refusal.Arg), Rule: rule}
	return e.Failed(refusal.Err.Error())
}

// TemplatesOf is a digest of a rule's keys, values, effects, lookups and each: of all that decides which keys are the rule's.
func TemplatesOf(rule *v1alpha1.Rule) string {
	keys := slices.Clone(rule.Keys)
	for _, value := range rule.Values {
		keys = append(keys, value.Key)
	}
	parts := []any{keys, rule.Effects, rule.Lookups}
	if len(rule.Each) > 0 {
		parts = append(parts, rule.Each) // only then, since entries store the digest
	}
	return policy.Digest(parts)[:8]
}

// ID is the same for entries that ask for the same thing.
func (e Entry) ID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t %q", e.Verb, e.Key, e.Arg, e.Published, e.Unreadable))
	return hex.EncodeToString(sum[:16])
}

// ShortID is the start of ID, which is enough for people.
func (e Entry) ShortID() string { return e.ID()[:shortIDLength] }

// Failed returns the entry with one more failure noted.
func (e Entry) Failed(reason string) Entry {
	e.Error, e.LastFailedAt = reason, time.Now().UTC()
	if e.FirstFailedAt.IsZero() {
		e.FirstFailedAt = e.LastFailedAt
	}
	return e
}

// StaleSince is the time of the change that the entry is for.
func (e Entry) StaleSince() time.Time { return e.FirstFailedAt.Add(-max(e.Waited, 0)) }

// Revived returns a dead letter with its count of attempts reset.
func (e Entry) Revived() Entry {
	e.Attempts = 0
	return e
}

type record struct {
	Version int `json:"v"`
	Entry
}

// Encode gives the stored form.
func (e Entry) Encode() []byte {
	data, _ := json.Marshal(record{formatVersion, e}) // every value of these types can be marshalled
	return data
}

// Decode reads a stored entry. What it cannot read is kept whole, to become a dead letter.
func Decode(data []byte) Entry {
	e, ok := parseRecord(data)
	if !ok {
		return Entry{Unreadable: data}.Failed("the entry is in a format that this unstale does not know; " +
			"upgrade unstale and replay it, or if an application wrote it, have it publish to failed-deletes")
	}
	// An older release may have stored as Unreadable an entry that this one can read.
	if inner, ok := parseRecord(e.Unreadable); ok && !e.Published {
		return inner
	}
	return e
}

func parseRecord(data []byte) (Entry, bool) {
	var r record
	err := json.Unmarshal(data, &r)
	if err == nil {
		_, err = json.Marshal([]time.Time{r.FirstFailedAt, r.LastFailedAt}) // some times can be read, and not written again
	}
	return r.Entry, err == nil && r.Version == formatVersion && (r.Verb != "" || r.Error != "")
}

// FromApplication reads the message in which an application has published a failed delete, as names and values in turn.
func FromApplication(fields []string) Entry {
	key, err := faileddelete.Parse(fields)
	if err != nil {
		message := fmt.Appendf(nil, "%q", fields)
		return Entry{Published: true, Unreadable: message[:min(len(message), maxKeptMessage)]}.Failed(err.Error())
	}
	return Entry{Published: true, Verb: effect.Delete.String(), Key: []byte(key)}.Failed("the application could not delete the key")
}
