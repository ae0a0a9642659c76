package bench

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
)

func rounds(seconds ...float64) (all []measurement) {
	for _, s := range seconds {
		all = append(all, measurement{elapsed: time.Duration(s * float64(time.Second))})
	}
	return all
}

func TestSummaryLeavesOutTheWarmUpAndTakesMedians(t *testing.T) {
	result := summarise("loop", map[string][]measurement{
		Plain:    rounds(50, 1, 3, 2),
		Flow:     rounds(50, 4, 4, 9),
		Injected: rounds(50, 10, 14),
		Stock:    {{sampled: true}, {sampled: true, rate: 5}},
	}, &reference{events: 1_000_000, lineCount: 500})

	assert.Equal(t, []Row{
		{Side: Plain, Seconds: 2, Min: 1, Max: 3, Slowdown: 1, Speedup: 6},
		{Side: Flow, Seconds: 4, Min: 4, Max: 9, Slowdown: 2, Speedup: 3, PerEvent: 2},
		{Side: Stock, Seconds: 102, Min: 102, Max: 102, Sampled: true, LinesPerSecond: 5, Slowdown: 51, Speedup: 12.0 / 102, PerEvent: 100},
		{Side: Injected, Seconds: 12, Min: 10, Max: 14, Slowdown: 6, Speedup: 1, PerEvent: 10},
	}, result.Rows)
}

func TestChartKeepsNamesAsText(t *testing.T) {
	var svg strings.Builder
	report := Report{Results: []Result{{Workload: "t[<b>&]", Rows: []Row{{Side: Plain, Seconds: 0.2}, {Side: Flow, Seconds: 3}}}}}
	require.NoError(t, report.WriteChart(&svg))

	var chart struct {
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(svg.String()), &chart))
	assert.Subset(t, chart.Texts, []string{"t[<b>&]", "0.20", "3.00"})
}

func TestAShortStepSampleIsAnError(t *testing.T) {
	ref := &reference{events: 8000, lineCount: 4000}
	_, err := ref.sample(&collector.Result{Events: 10}, time.Second)
	require.ErrorContains(t, err, "saw 10 events where flow mode saw 8000")

	one, err := ref.sample(&collector.Result{Events: 3000}, 2*time.Second)
	require.NoError(t, err)
	assert.Equal(t, measurement{sampled: true, rate: 750}, one)
}
