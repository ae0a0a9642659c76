package bench

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Report is what `bench --json` prints.
type Report struct {
	Python  string   `json:"python"`
	Rounds  int      `json:"rounds"`
	Results []Result `json:"workloads"`
}

// WriteTable prints a table for each workload.
func (r Report) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	method := fmt.Sprintf("the median of %d interleaved rounds", r.Rounds)
	if r.Rounds == 1 {
		method = "one round"
	}
	fmt.Fprintf(table, "Python %s. Whole commands: %s; ~ is estimated from a sample.\n", r.Python, method)
	for _, result := range r.Results {
		fmt.Fprintf(table, "\n%s", result.Workload)
		if result.Events > 0 {
			fmt.Fprintf(table, ": %d events", result.Events)
		}
		fmt.Fprintln(table, "\nside\tseconds\tmin-max\tx plain\tspeed-up on injected\tµs/event\tpeak MB\ttrace KB\tsame lines\t")
		for _, row := range result.Rows {
			seconds, spread, same := fmt.Sprintf("%.3f", row.Seconds), fmt.Sprintf("%.2f-%.2f", row.Min, row.Max), "-"
			if row.Sampled {
				seconds, spread = "~"+figure(row.Seconds), figure(row.LinesPerSecond)+" lines/s"
			}
			if row.SameLines != nil {
				if same = "NO"; *row.SameLines {
					same = "yes"
				}
			}
			fmt.Fprintln(table, strings.Join([]string{row.Side, seconds, spread, figure(row.Slowdown), figure(row.Speedup), figure(row.PerEvent),
				figure(float64(row.PeakBytes) / 1e6), figure(float64(row.TraceBytes) / 1e3), same, ""}, "\t"))
		}
	}
	return table.Flush()
}

// figure gives a number about three digits.
func figure(number float64) string {
	switch {
	case number == 0:
		return "-"
	case number < 0.01:
		return "<0.01"
	case number < 10:
		return fmt.Sprintf("%.2f", number)
	case number < 100:
		return fmt.Sprintf("%.1f", number)
	}
	return fmt.Sprintf("%.0f", number)
}
