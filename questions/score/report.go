package score

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
)

// Report holds the scores of some runs on one benchmark.
type Report struct {
	Rules Rules `json:"rules"`
	// Summary is the first run's.
	Summary
	Runs []RunScore `json:"runs"`
	// Comparisons pairs each two runs, unless only one of them could execute code.
	Comparisons []Comparison `json:"comparisons"`
}

// RunScore holds the scores of one run.
type RunScore struct {
	Name     string `json:"name"`
	Executes bool   `json:"executes_code"`
	Summary
	NotAsked int `json:"not_asked"` // questions of the benchmark that the run did not reach
	// By splits the summary along each of Dimensions.
	By map[string][]Group `json:"by"`
	// Variants compares original questions (A) with the mean of each one's variants (B).
	Variants *Comparison `json:"variants,omitempty"`
	Problems
	Verdicts []Verdict `json:"verdicts"`
}

// Group is the summary of the questions that share a category, a repository or the like.
type Group struct {
	Name string `json:"name"`
	Summary
}

// Summary counts answers. Total is Correct + Wrong + Missing + Unreadable, and leaves Failed out.
// Each question weighs the same in Accuracy and Partial, however many samples it has.
type Summary struct {
	Total      int      `json:"total"`
	Correct    int      `json:"correct"`
	Wrong      int      `json:"wrong"`
	Missing    int      `json:"missing"`
	Unreadable int      `json:"unreadable"`
	Failed     int      `json:"failed"`
	Questions  int      `json:"questions"`
	AnyCorrect int      `json:"any_correct"` // questions with at least one correct sample
	Accuracy   float64  `json:"accuracy"`
	Interval   Interval `json:"interval"`
	Partial    float64  `json:"partial"`
}

// Dimensions are the keys of RunScore.By, in the order of the table.
var Dimensions = []string{"category", "repository", "difficulty", "tests"}

// groupsOf names a record's group in each of Dimensions, or "" where it has none.
func groupsOf(record questions.Record) []string {
	level, tests := "", "single"
	if record.Difficulty != nil {
		level = record.Difficulty.Level
	}
	// Invariants are in M7 however many tests they span; a SWE-Flux instance has only its category.
	multiple := strings.HasPrefix(record.Category, "M")
	if len(record.Tests) > 1 || multiple && (len(record.Tests) == 0 || !strings.HasPrefix(record.Category, "M7")) {
		tests = "multi"
	}
	return []string{record.Category, record.Repo, level, tests}
}

// NewReport grades runs, of which there is at least one.
func NewReport(records []questions.Record, runs []*Run, rules Rules) (*Report, error) {
	report := &Report{Rules: rules, Comparisons: []Comparison{}}
	var accuracies []map[string]float64
	for i, run := range runs {
		scored, accuracy, err := scoreRun(records, run, rules)
		if err != nil {
			return nil, err
		}
		for j, earlier := range runs[:i] {
			pair := comparePairs(earlier.Name, run.Name, accuracies[j], accuracy)
			if earlier.Executes == run.Executes && pair.Pairs > 0 {
				report.Comparisons = append(report.Comparisons, pair)
			}
		}
		report.Runs, accuracies = append(report.Runs, scored), append(accuracies, accuracy)
	}
	report.Summary = report.Runs[0].Summary
	return report, nil
}

// scoreRun also returns the accuracy on each question that counts.
func scoreRun(records []questions.Record, run *Run, rules Rules) (RunScore, map[string]float64, error) {
	scored := RunScore{
		Name: run.Name, Executes: run.Executes, Problems: run.Problems,
		By: map[string][]Group{}, Verdicts: []Verdict{},
	}
	accuracy, groups := map[string]float64{}, map[[2]string]*Summary{}
	for _, record := range records {
		verdicts, err := run.grade(record, rules)
		if err != nil {
			return scored, nil, err
		}
		if len(verdicts) == 0 {
			scored.NotAsked++
			continue
		}
		scored.Verdicts = append(scored.Verdicts, verdicts...)
		one := summarize(verdicts)
		if one.Total > 0 {
			accuracy[record.ID] = one.Accuracy
		}
		scored.add(one)
		for i, name := range groupsOf(record) {
			key := [2]string{Dimensions[i], name}
			groups[key] = cmp.Or(groups[key], &Summary{})
			groups[key].add(one)
		}
	}
	scored.average()
	for key, summary := range groups {
		if summary.average(); key[1] != "" {
			scored.By[key[0]] = append(scored.By[key[0]], Group{key[1], *summary})
		}
	}
	for dimension, groups := range scored.By {
		slices.SortFunc(groups, func(a, b Group) int { return compareGroups(dimension, a.Name, b.Name) })
	}
	if pair := comparePairs("originals", "variants", accuracy, variantAccuracy(records, accuracy)); pair.Pairs > 0 {
		scored.Variants = &pair
	}
	return scored, accuracy, nil
}

// compareGroups puts single-test groups before multi-test ones, and easy before hard.
func compareGroups(dimension, a, b string) int {
	rank := func(name string) int {
		switch {
		case dimension == "difficulty":
			return slices.Index(questions.Levels, name)
		case dimension != "repository" && strings.HasPrefix(strings.ToUpper(name), "M"):
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// variantAccuracy is the mean accuracy on the variants of each original.
func variantAccuracy(records []questions.Record, accuracy map[string]float64) map[string]float64 {
	mean, count := map[string]float64{}, map[string]float64{}
	for _, record := range records {
		if value, ok := accuracy[record.ID]; ok && record.VariantOf != "" {
			mean[record.VariantOf] += value
			count[record.VariantOf]++
		}
	}
	for original := range mean {
		mean[original] /= count[original]
	}
	return mean
}

// summarize sums up the samples of one question.
func summarize(verdicts []Verdict) Summary {
	count, partial := map[Status]int{}, 0.0
	for _, verdict := range verdicts {
		count[verdict.Status]++
		partial += verdict.Partial
	}
	s := Summary{
		Total: len(verdicts) - count[Failed], Correct: count[Correct], Wrong: count[Wrong],
		Missing: count[Missing], Unreadable: count[Unreadable], Failed: count[Failed],
	}
	if s.Total > 0 {
		s.Questions, s.AnyCorrect = 1, min(s.Correct, 1)
		s.Accuracy, s.Partial = float64(s.Correct)/float64(s.Total), partial/float64(s.Total)
	}
	return s
}

// add leaves sums in Accuracy and Partial, until average is called.
func (s *Summary) add(other Summary) {
	s.Total += other.Total
	s.Correct += other.Correct
	s.Wrong += other.Wrong
	s.Missing += other.Missing
	s.Unreadable += other.Unreadable
	s.Failed += other.Failed
	s.Questions += other.Questions
	s.AnyCorrect += other.AnyCorrect
	s.Accuracy += other.Accuracy
	s.Partial += other.Partial
}

func (s *Summary) average() {
	n := float64(max(s.Questions, 1))
	s.Accuracy, s.Partial = s.Accuracy/n, s.Partial/n
	// Samples of one question are not independent, so questions set the width.
	s.Interval = wilson(s.Accuracy, s.Questions)
}
