package broker

import (
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// Settings say what a Topic is for.
type Settings struct {
	// Store is read again for every new connection.
	Store  credentials.Store
	Topics []string
	// Group is the consumer group, or Pulsar's subscription.
	Group string
	// Create says that the topics are unstale's own, and are made if they are missing.
	Create bool
	Blame
}

// Blame says how a broker's failures are reported.
type Blame struct {
	// Field is the policy's field that names the broker.
	Field string
	// Unreachable and Refused are the reasons for a failure that may pass, and for one that a person must mend.
	Unreachable, Refused string
}

// Failed is for a broker that gave no good answer.
func (b Blame) Failed(server string, err error) error {
	return problem.Passing(b.Unreachable, "%s failed: %w; check that it runs, can be reached, and agrees with %s.tls", server, err, b.Field)
}

// Denied is for a broker that turned the account down.
func (b Blame) Denied(server string, err error) error {
	return problem.Stalled(b.Refused, "%s denied access (%w); correct the account in %s.secretRef, or grant it the topics and the group", server, err, b.Field)
}

// Missing is for a topic that the broker does not have.
func (b Blame) Missing(server, topic string) error {
	return problem.Passing(b.Unreachable, "%s has no topic %q, or no running broker for it; create the topic, or correct %s", server, topic, b.Field)
}

// PartitionName names the partition with a number, within a topic or within one broker's share of a topic.
func PartitionName(within string, number int) string { return within + "/" + strconv.Itoa(number) }

// SplitPartition undoes PartitionName.
func SplitPartition(name string) (within string, number int) {
	i := strings.LastIndexByte(name, '/')
	number, _ = strconv.Atoi(name[i+1:]) // PartitionName wrote it
	return name[:max(i, 0)], number
}
