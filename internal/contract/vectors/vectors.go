// Package vectors reads, for tests, the examples on which the clients in every language must agree.
package vectors

import (
	_ "embed" // for the file
	"encoding/json"

	"golang.org/x/text/encoding/charmap"

	"github.com/unstale/unstale/api/v1alpha1"
)

//go:embed vectors.json
var text []byte

// Bytes is a key, which the file spells with one character for each byte.
type Bytes string

// UnmarshalText undoes that spelling.
func (b *Bytes) UnmarshalText(text []byte) error {
	raw, err := charmap.ISO8859_1.NewEncoder().Bytes(text)
	*b = Bytes(raw)
	return err
}

// File is vectors.json.
type File struct {
	Names []struct {
		Key, Lease Bytes
		Slot       int
		Copies     []Bytes
	}
	Settings struct {
		StateID string
		// Rules and Protect are those of the policy that publishes Stored.
		Rules   []v1alpha1.Rule
		Protect []string
		Stored  json.RawMessage
		// Owners have no Rule if clients must leave the key alone.
		Owners []struct {
			Key       Bytes
			Rule      string
			Ambiguous bool
			Copies    int
		}
		Records []struct {
			Slot int
			Name string
		}
		ShortestTTLMillis, LongestTTLMillis int64
		Refused                             []string
	}
	// Freshness holds records of the rule "item", for a client whose bound is BoundMillis. In a Record, SERVER stands for the
	// server's replication ID, and TIME for its time less AgeMillis.
	Freshness struct {
		BoundMillis int64
		Cases       []struct {
			Name, Record string
			AgeMillis    int64
			Trusted      bool
		}
	}
}

// Read returns the vectors.
func Read() (file File, err error) {
	err = json.Unmarshal(text, &file)
	return file, err
}
