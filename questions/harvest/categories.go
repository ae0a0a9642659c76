package harvest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
)

// chosenCategories returns the categories in the order in which they get a place.
func (h *harvester) chosenCategories() []string {
	all := ranked(questions.Categories(), func(category string) float64 {
		return bonus(category == questions.Invariants.Category(1), 1)
	})
	return slices.DeleteFunc(all, func(category string) bool { return len(h.Categories) > 0 && !slices.Contains(h.Categories, category) })
}

// ParseCategories returns the categories that names stand for, sorted. A name is a category's own,
// its code such as S2, or a topic such as Loops, in any letter case.
func ParseCategories(names []string) ([]string, error) {
	var chosen []string
	for _, name := range names {
		matches := slices.DeleteFunc(questions.Categories(), func(category string) bool {
			code, topic, _ := strings.Cut(category, "_")
			return !slices.ContainsFunc([]string{category, code, topic}, func(form string) bool { return strings.EqualFold(form, strings.TrimSpace(name)) })
		})
		if len(matches) == 0 {
			return nil, fmt.Errorf("there is no category %q: use one of %s, or a half of one", name, strings.Join(questions.Categories(), ", "))
		}
		chosen = append(chosen, matches...)
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}
