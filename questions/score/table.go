package score

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/fluxtrace/fluxtrace/collector/render"
)

// WriteTable prints the report for people, with the first difference of up to misses answers a run.
func (r *Report) WriteTable(w io.Writer, misses int) error {
	var text strings.Builder
	t := table{tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)}
	for _, executes := range []bool{false, true} {
		runs := slices.DeleteFunc(slices.Clone(r.Runs), func(run RunScore) bool { return run.Executes != executes })
		if len(runs) == 0 {
			continue
		}
		if executes {
			t.row("Runs that could execute code; do not compare them with runs that could not:")
		}
		t.accuracy(runs)
		t.row()
	}
	if len(r.Comparisons) > 0 {
		t.comparisons("Runs, paired", r.Comparisons)
	}
	var variants []Comparison
	for _, run := range r.Runs {
		if run.Variants != nil {
			pair := *run.Variants
			pair.A = run.Name + ": " + pair.A
			variants = append(variants, pair)
		}
	}
	if len(variants) > 0 {
		t.comparisons("Variants, paired", variants)
	}
	for _, run := range r.Runs {
		t.misses(run, misses)
	}
	t.row(fmt.Sprintf("Graded by the %s rules. Brackets hold 95%% intervals.", r.Rules))
	_ = t.Flush() // a Builder takes all
	_, err := io.WriteString(w, padding.ReplaceAllString(text.String(), "\n"))
	return err
}

var padding = regexp.MustCompile(` +\n`)

type table struct{ *tabwriter.Writer }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = render.Printable(cell)
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func (t table) accuracy(runs []RunScore) {
	line := func(label string, cell func(RunScore) string) {
		cells := []string{label}
		for _, run := range runs {
			cells = append(cells, cell(run))
		}
		t.row(cells...)
	}
	count := func(label string, of func(RunScore) int) {
		if slices.ContainsFunc(runs, func(run RunScore) bool { return of(run) > 0 }) {
			line(label, func(run RunScore) string { return fmt.Sprintf("%4d", of(run)) })
		}
	}
	line("", func(run RunScore) string { return run.Name })
	line("Accuracy", func(run RunScore) string { return run.cell() })
	line("Partial credit", func(run RunScore) string {
		if run.Total == 0 {
			return run.cell()
		}
		return fmt.Sprintf("%5.1f%%", 100*run.Partial)
	})
	if slices.ContainsFunc(runs, func(run RunScore) bool { return run.Total > run.Questions }) {
		line("Any sample correct", func(run RunScore) string { return fmt.Sprintf("%4d/%d", run.AnyCorrect, run.Questions) })
	}
	count("Missing (wrong)", func(run RunScore) int { return run.Missing })
	count("Unreadable (wrong)", func(run RunScore) int { return run.Unreadable })
	count("Failed requests (left out)", func(run RunScore) int { return run.Failed })
	count("Not asked (left out)", func(run RunScore) int { return run.NotAsked })
	for _, dimension := range Dimensions {
		var names []string
		for _, run := range runs {
			for _, group := range run.By[dimension] {
				names = append(names, group.Name)
			}
		}
		if len(names) > 0 {
			line("By "+dimension, func(RunScore) string { return "" })
		}
		slices.SortFunc(names, func(a, b string) int { return compareGroups(dimension, a, b) })
		for _, name := range slices.Compact(names) {
			line("  "+name, func(run RunScore) string {
				if i := slices.IndexFunc(run.By[dimension], func(group Group) bool { return group.Name == name }); i >= 0 {
					return run.By[dimension][i].cell()
				}
				return Summary{}.cell()
			})
		}
	}
}

func (s Summary) cell() string {
	if s.Total == 0 {
		return "     -"
	}
	return fmt.Sprintf("%5.1f%% [%4.1f, %5.1f] %d/%d", 100*s.Accuracy, 100*s.Interval[0], 100*s.Interval[1], s.Correct, s.Total)
}

func (t table) comparisons(title string, pairs []Comparison) {
	t.row(title, "Pairs", "Accuracy", "Difference", "Better in", "p")
	for _, c := range pairs {
		t.row("  "+c.A+" vs "+c.B, strconv.Itoa(c.Pairs),
			fmt.Sprintf("%.1f%% vs %.1f%%", 100*c.AccuracyA, 100*c.AccuracyB),
			fmt.Sprintf("%+.1f [%+.1f, %+.1f]", 100*c.Difference, 100*c.Interval[0], 100*c.Interval[1]),
			fmt.Sprintf("%d vs %d", c.BetterA, c.BetterB), fmt.Sprintf("%.3g", c.P))
	}
	t.row()
}

func (t table) misses(run RunScore, most int) {
	misses := slices.DeleteFunc(slices.Clone(run.Verdicts), func(v Verdict) bool { return v.Status == Correct })
	if len(misses) == 0 || most == 0 {
		return
	}
	t.row("Misses of " + run.Name)
	for _, miss := range misses[:min(most, len(misses))] {
		label := miss.ID
		if miss.Sample > 0 {
			label += fmt.Sprintf(" #%d", miss.Sample)
		}
		t.row("  "+label, string(miss.Status), miss.Difference)
	}
	if len(misses) > most {
		t.row(fmt.Sprintf("  and %d more; --misses %d lists them all", len(misses)-most, len(misses)))
	}
	t.row()
}
