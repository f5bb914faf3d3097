package controllers

import (
	"context"
	"encoding/json"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unstale/unstale/api/v1alpha1"
)

// maxRelayCount is far above any true count of members or streams.
const maxRelayCount = 1_000_000

// relayCounts are the figures of a SharedSourceStatus.
type relayCounts struct {
	Members, MembersBehind, Streams *int32
}

// askRelays asks all running pods at one moment, and gives each its answer.
func askRelays(ctx context.Context, relays []workerPod) map[types.UID]relayCounts {
	counts := make([]relayCounts, len(relays))
	var asking sync.WaitGroup
	for i := range relays {
		if address, ok := addressOf(relays[i].Pod); ok {
			asking.Go(func() { relays[i].answer, counts[i] = askRelay(ctx, address) })
		}
	}
	asking.Wait()
	byPod := map[types.UID]relayCounts{}
	for i, w := range relays {
		byPod[w.UID] = counts[i]
	}
	return byPod
}

// askRelay reads the generation and the conditions as a worker's, within the same bounds. A count that cannot be true is unknown.
func askRelay(ctx context.Context, address string) (answer, relayCounts) {
	once := &line{address: address}
	defer once.close()
	body, err := once.status(ctx)
	if err != nil {
		return answer{err: withoutDetail(err)}, relayCounts{}
	}
	report, err := once.reports.parse(body)
	var counts relayCounts
	if err != nil || json.Unmarshal(body, &counts) != nil {
		return answer{err: errNotAStatus}, relayCounts{}
	}
	for _, count := range []**int32{&counts.Members, &counts.MembersBehind, &counts.Streams} {
		if *count != nil && (**count < 0 || **count > maxRelayCount) {
			*count = nil
		}
	}
	return answer{report: &v1alpha1.PolicyStatus{ObservedGeneration: report.ObservedGeneration, Conditions: report.Conditions}}, counts
}
