package suite

import (
	"cmp"
	"slices"
)

// Report says what a job left out, and why.
type Report struct {
	Notes []Note `json:"notes"`
	Drops []Drop `json:"drops"`
}

// Note is a remark on a repository's questions as a whole.
type Note struct {
	Repo string `json:"repo"`
	Text string `json:"text"`
}

// Drop is one thing that was left out.
type Drop struct {
	Repo    string `json:"repo"`
	Kind    string `json:"kind"`    // "test", "question" or "variant"
	Reason  string `json:"reason"`  // a stable slug
	Subject string `json:"subject"` // which one
	Detail  string `json:"detail,omitempty"`
}

// Reasons counts the drops of one kind by their reason.
func (r Report) Reasons(kind string) map[string]int {
	counts := map[string]int{}
	for _, drop := range r.Drops {
		if drop.Kind == kind {
			counts[drop.Reason]++
		}
	}
	return counts
}

// tidied returns the report in a fixed order and with each subject once, so that those of shards add up to a single run's.
func (r Report) tidied() Report {
	byNote := func(a, b Note) int { return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Text, b.Text)) }
	bySubject := func(a, b Drop) int {
		return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Subject, b.Subject))
	}
	notes, drops := append([]Note{}, r.Notes...), append([]Drop{}, r.Drops...)
	slices.SortFunc(notes, byNote)
	slices.SortFunc(drops, func(a, b Drop) int { return cmp.Or(bySubject(a, b), cmp.Compare(a.Detail, b.Detail)) })
	return Report{
		Notes: slices.Compact(notes),
		Drops: slices.CompactFunc(drops, func(a, b Drop) bool { return bySubject(a, b) == 0 }),
	}
}
