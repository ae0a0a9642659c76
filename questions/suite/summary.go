package suite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
)

// Summary counts what a benchmark holds, and what was left out of it.
type Summary struct {
	Questions  int                       `json:"questions"`
	Repos      map[string]int            `json:"repos"`
	Categories map[string]int            `json:"categories"`
	Rows       map[string]int            `json:"rows"`
	Difficulty map[string]int            `json:"difficulty"`
	Dropped    map[string]map[string]int `json:"dropped"` // by kind, then by reason
	Notes      []Note                    `json:"notes"`
}

// Summary counts the benchmark's questions and drops.
func (s *Suite) Summary() Summary {
	sum := Summary{
		Questions: len(s.Records), Repos: map[string]int{}, Categories: map[string]int{}, Rows: map[string]int{},
		Difficulty: map[string]int{}, Dropped: map[string]map[string]int{}, Notes: s.Report.Notes,
	}
	for _, record := range s.Records {
		sum.Repos[record.Repo]++
		sum.Categories[record.Category]++
		sum.Rows[record.Spec.Ask]++
		if record.Difficulty != nil {
			sum.Difficulty[record.Difficulty.Level]++
		}
	}
	for _, drop := range s.Report.Drops {
		if sum.Dropped[drop.Kind] == nil {
			sum.Dropped[drop.Kind] = s.Report.Reasons(drop.Kind)
		}
	}
	return sum
}

// String gives an indented line for each kind of count, and the notes if there is one repository.
func (sum Summary) String() string {
	var text strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-18s %s\n", label, value)
		}
	}
	if len(sum.Repos) > 1 {
		line("repositories", Tally(sum.Repos))
	}
	var categories []string
	for _, category := range slices.Sorted(maps.Keys(sum.Categories)) {
		categories = append(categories, fmt.Sprintf("%s %d", questions.CategoryCode(category), sum.Categories[category]))
	}
	if len(categories) > 0 {
		line("categories", fmt.Sprintf("%s (%d kinds of question)", strings.Join(categories, ", "), len(sum.Rows)))
	}
	line("difficulty", Tally(sum.Difficulty))
	for _, kind := range slices.Sorted(maps.Keys(sum.Dropped)) {
		line("dropped "+kind+"s", Tally(sum.Dropped[kind]))
	}
	for _, note := range sum.Notes {
		if len(sum.Repos) <= 1 {
			fmt.Fprintf(&text, "  %s\n", note.Text)
		}
	}
	return text.String()
}

// Tally lists counts, the largest first.
func Tally(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %d", name, counts[name])
	}
	return strings.Join(names, ", ")
}

// Few lists the first few items, and counts the rest.
func Few(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
