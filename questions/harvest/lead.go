package harvest

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// The size of a function that is worth asking about, and of a run of it that a reader can follow.
const (
	minStatements = 3
	maxSourceSize = 250 // lines
	minLines      = 6   // line events
	maxLines      = 4000
	maxTests      = 5 // of one question
)

// target is a function that questions may be about.
type target struct {
	*source.Func
	visits []visit
}

// visit is what a function did in one test of the survey.
type visit struct {
	*vet.Activity
	test    string
	events  int  // of the whole test
	expects bool // an exception
	slow    bool
}

func isSlow(v visit) bool { return v.slow }

func (t *target) worthAsking() bool {
	if t == nil {
		return false
	}
	stmts := t.Stmts()
	count := len(stmts)
	if count > 0 && stmts[0].Docstring {
		count--
	}
	return count >= minStatements && t.EndLine-stmts[len(stmts)-count].First < maxSourceSize
}

func (h *harvester) addVisit(ctx context.Context, name string, v visit) error {
	t, known := h.targets[name]
	if !known && vet.IsNamed(name) {
		file, err := h.project.Source.File(ctx, v.File)
		if err != nil {
			return err
		}
		// Definitions that share a name, as a property's getter and setter do, cannot be asked about singly.
		same := slices.DeleteFunc(slices.Clone(file.Funcs), func(fn *source.Func) bool { return fn.Name != name })
		if len(same) == 1 && h.aim.has(same[0]) {
			t = &target{Func: same[0]}
		}
		h.targets[name] = t
	}
	if t != nil && t.File.Path == v.File {
		t.visits = append(t.visits, v)
	}
	return nil
}

// lead is a function with tests that make it do something worth asking about.
type lead struct {
	*target
	tests    []string // in pytest's order
	each     []visit  // by test
	activity *vet.Activity
	nearby   *vet.Activity // in the file's other tests
	events   int
}

func (h *harvester) newLead(t *target, visits []visit) *lead {
	l := &lead{target: t, each: slices.SortedFunc(slices.Values(visits), func(a, b visit) int { return h.order[a.test] - h.order[b.test] })}
	var activities []*vet.Activity
	for _, v := range l.each {
		l.tests, activities, l.events = append(l.tests, v.test), append(activities, v.Activity), l.events+v.events
	}
	var nearby []*vet.Activity
	for _, v := range t.visits {
		if l.isNeighbour(v) {
			nearby = append(nearby, v.Activity)
		}
	}
	l.activity, l.nearby = vet.Sum(activities...), vet.Sum(nearby...)
	return l
}

// appeal is how much there is to ask about a visit, and how little else must be followed to get there.
func appeal(a *vet.Activity, events int) float64 {
	lines := float64(a.Lines())
	score := math.Log2(min(lines, 200))/2 + math.Log2(float64(len(a.Hits)))/2
	if a.Drawn {
		score -= 12
	}
	// What fixtures and imports run is the same for any test, and says nothing of this one.
	score -= 20 * float64(a.Incidental) / lines
	return score - max(0, math.Log2(lines/600)) - max(0, math.Log2(float64(events)/4000))
}

// leads returns the function's best single tests, and its best sets of tests from one file.
func (h *harvester) leads(t *target) (single, several []*lead) {
	visits := slices.DeleteFunc(slices.Clone(t.visits), func(v visit) bool {
		return len(v.Hits) == 0 || v.Lines() > maxLines || v.events > vet.MaxTestEvents*4/5 // A harder variant needs room.
	})
	if quick := slices.DeleteFunc(slices.Clone(visits), isSlow); len(quick) > 0 {
		visits = quick
	}
	visits = ranked(visits, func(v visit) float64 { return appeal(v.Activity, v.events) + h.chance(t.Name, v.test)/2 })
	paths, raising := map[string]bool{}, 0
	byFile := map[string][]visit{}
	for _, v := range visits {
		// Tests in which it does the very same add nothing.
		if path := suite.Digest(v.Hits, v.Exceptions); !paths[path] {
			paths[path] = true
			if v.Lines() >= minLines && (len(single) < 3 || v.Exceptions > 0 && raising < 2) {
				single, raising = append(single, h.newLead(t, []visit{v})), raising+min(v.Exceptions, 1)
			}
			byFile[collector.FileOf(v.test)] = append(byFile[collector.FileOf(v.test)], v)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		for rest, sets := byFile[file], 0; len(rest) >= 2 && sets < 2; sets++ {
			var set []visit
			if set, rest = varied(rest, 3+int(h.chance(t.Name, file)*(maxTests-2))); len(set) >= 2 {
				several = append(several, h.newLead(t, set))
			}
		}
	}
	several = slices.DeleteFunc(several, func(l *lead) bool { return l.activity.Lines() < minLines })
	return single, first(ranked(several, func(l *lead) float64 { return appeal(l.activity, l.events) }), 3)
}

// varied takes up to so many visits, each time the one that adds most to what those before it ran.
func varied(visits []visit, size int) (set, rest []visit) {
	rest = slices.Clone(visits)
	covered, lines, events := map[int]bool{}, 0, 0
	for len(set) < size && len(rest) > 0 {
		rest = ranked(rest, func(v visit) (gain float64) {
			for line := range v.Hits {
				if !covered[line] {
					gain++
				}
			}
			return gain + 2*float64(min(v.Exceptions, 1))
		})
		next := rest[0]
		if rest = rest[1:]; lines+next.Lines() > maxLines || events+next.events > vet.MaxEvents*2/3 {
			continue
		}
		set, lines, events = append(set, next), lines+next.Lines(), events+next.events
		for line := range next.Hits {
			covered[line] = true
		}
	}
	return set, rest
}

// runs returns how often a statement ran, roughly: one over several lines may count twice.
func runs(a *vet.Activity, stmt *source.Stmt) int {
	if hits := a.Hits[stmt.Line]; hits > 0 {
		return hits
	}
	return a.Hits[stmt.Last]
}

// ran returns the function's statements of some types that ran at least so often, each the first on its line.
func (l *lead) ran(times int, types ...string) []*source.Stmt {
	return slices.DeleteFunc(slices.Clone(l.Stmts()), func(stmt *source.Stmt) bool {
		return !stmt.Node.Is(types...) || runs(l.activity, stmt) < times || l.StmtsAt(stmt.Line)[0] != stmt
	})
}

// loops returns the loops whose body ran at least so often.
func (l *lead) loops(times int) []*source.Stmt {
	return slices.DeleteFunc(l.ran(1, "For", "While", "AsyncFor"), func(loop *source.Stmt) bool { return l.iterations(loop) < times })
}

func (l *lead) iterations(loop *source.Stmt) int { return runs(l.activity, loop.Body[0]) }

var assignments = []string{"Assign", "AugAssign", "AnnAssign"}

// isNeighbour reports whether a visit is from another test in the file of the lead's.
func (l *lead) isNeighbour(v visit) bool {
	return collector.FileOf(v.test) == collector.FileOf(l.tests[0]) && !slices.Contains(l.tests, v.test)
}

// passedBy reports whether a statement runs in the lead's neighbours, and not in its own tests.
func (l *lead) passedBy(stmt *source.Stmt) bool {
	return runs(l.activity, stmt) == 0 && runs(l.nearby, stmt) > 0
}

// others returns a few tests beside the lead's own that reach its function, those of its file first.
func (h *harvester) others(l *lead) []string {
	var tests []string
	for _, v := range ranked(l.visits, func(v visit) float64 {
		return bonus(l.isNeighbour(v), 1) - bonus(v.slow, 2) + h.chance(l.Name, v.test)
	}) {
		if !slices.Contains(l.tests, v.test) && slices.Contains(h.files, collector.FileOf(v.test)) && (!v.slow || len(tests) == 0) {
			tests = append(tests, v.test)
		}
	}
	return first(tests, 3)
}
