// Command bench measures the built program from outside, on real servers, beside a baseline and the servers' own limits.
// It needs Linux, and a machine that does nothing else.
package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/test/testbed"
)

var (
	ctx = context.Background()

	runs         = flag.Int("runs", 3, "runs of which each figure is the median")
	only         = flag.String("only", "", "comma-separated parts to run: bulk, one-row, variants, latency, memory, idle, takeover, precision, query-precision, query-path, look-back, sweep")
	baselinePath = flag.String("baseline", "bin/baseline", "the built baseline")
	otherPath    = flag.String("other", "", "the absolute path of another build of unstale, such as a release, whose catching up is measured in the same run")
)

func main() {
	flag.Parse()
	testbed.Program(func(t testbed.T) {
		l := newLab(t)
		for _, part := range []struct {
			name string
			run  func()
		}{
			{"bulk", l.bulk}, {"one-row", l.oneRow}, {"variants", l.variants}, {"latency", l.latency},
			{"memory", l.memory}, {"idle", l.idle}, {"takeover", l.takeover},
			{"precision", l.precision}, {"query-precision", l.queryPrecision}, {"query-path", l.queryPath},
			{"look-back", l.lookBack}, {"sweep", l.sweep},
		} {
			if *only == "" || slices.Contains(strings.Split(*only, ","), part.name) {
				fmt.Printf("\n== %s\n", part.name)
				part.run()
			}
		}
	})
}

// medians takes turns between the measurements, so that a drift of the machine touches all alike.
func medians(measurements ...func() float64) []float64 {
	values := make([][]float64, len(measurements))
	for range *runs {
		for i, measure := range measurements {
			values[i] = append(values[i], measure())
		}
	}
	result := make([]float64, len(measurements))
	for i := range values {
		result[i] = quantile(values[i], 0.5)
	}
	return result
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}
