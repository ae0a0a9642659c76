package harvest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// A benchmark's n places are dealt to lanes: one for each category, or in a large harvest several,
// each with functions of its own. What a lane picks depends on the survey and on its own earlier
// picks, never on another lane. So lanes run on any core or machine, in any order, with one result.
const laneSize = 8

// A lane drafts so many questions for one place before it settles for the best of them, and so many
// before it gives up.
const patience, maxDrafts = 5, 30

type lane struct {
	category string
	places   int
	options  []*option
	picks    []*option
	failures map[*target]float64 // what spoils one question about a function tends to spoil the next
	spent    bool                // it has no more to give
}

// option is a kind of question about a lead.
type option struct {
	*lead
	row       *row
	promise   float64        // from the survey, and from the draft once there is one
	reach     float64        // likewise
	candidate *vet.Candidate // nil until it is drafted
	gone      bool
}

// plan deals the places to lanes, and gives each lane its options.
func (h *harvester) plan() []*lane {
	groups := (h.N-1)/(laneSize*len(h.categories)) + 1
	var lanes []*lane
	for i := range groups * len(h.categories) {
		lanes = append(lanes, &lane{category: h.categories[i%len(h.categories)], failures: map[*target]float64{}})
	}
	for i := range h.N {
		lanes[i%len(lanes)].places++
	}
	files := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(h.targets)) {
		t := h.targets[name]
		if !t.worthAsking() {
			continue
		}
		single, several := h.leads(t)
		group := int(h.chance("group", name) * float64(groups))
		for _, ln := range lanes[group*len(h.categories):][:len(h.categories)] {
			for _, l := range slices.Concat(single, several) {
				for _, r := range rows {
					if h.belongs(l, r, ln.category, len(single) > 0 && len(several) > 0) {
						ln.options = append(ln.options, h.newOption(l, r, ln.category))
						files[collector.FileOf(l.tests[0])] = true
					}
				}
			}
		}
	}
	h.files = slices.Sorted(maps.Keys(files))
	h.vetter = h.vetter.Collecting(h.files)
	return lanes
}

// belongs reports whether a category may ask a row about a lead. A row that could be asked of one
// function both over one test and over several goes to only one of the two, lest they be near duplicates.
func (h *harvester) belongs(l *lead, r *row, category string, both bool) bool {
	known, _ := questions.Lookup(r.ask)
	over := severalTests
	if len(l.tests) == 1 {
		over = oneTest
	}
	if known.Category(len(l.tests)) != category || r.over&over == 0 || !r.fits(h, l) {
		return false
	}
	return !both || r.over == over || known.Topic == questions.Invariants || r.scarce || (h.chance(l.Name, r.ask) < 0.5) == (over == oneTest)
}

func (h *harvester) newOption(l *lead, r *row, category string) *option {
	activities := []*vet.Activity{l.activity}
	if strings.HasSuffix(category, string(questions.Calls)) {
		activities = append(activities, h.calleeActivities(l)...)
	}
	// Lanes cannot see one another, so chance spreads them over the functions.
	promise := appeal(l.activity, l.events)/2 + 2.5*h.chance(category, l.Name) + h.chance(category, r.ask) + r.favour
	promise -= bonus(slices.ContainsFunc(l.each, isSlow), 8) // A question's tests run a dozen times.
	promise -= bonus(strings.HasSuffix(l.Name, "__"), 1) + bonus(r.open != nil && !r.open(h, l), 6)
	return &option{lead: l, row: r, promise: promise, reach: vet.Reach(category, 1<<10, activities...)}
}

// score ranks an option for the lane's next place.
func (ln *lane) score(o *option, wantIndirect bool) float64 {
	score := o.promise + 2*o.reach - ln.failures[o.target]
	if o.reach >= 1 {
		score += 1.5
	}
	if o.activity.Indirect == wantIndirect {
		score += 1.5
	}
	for _, pick := range ln.picks {
		for _, repeat := range []struct {
			same bool
			cost float64
		}{{pick.row == o.row, 5}, {pick.target == o.target, 4}, {pick.File == o.File, 1}, {pick.tests[0] == o.tests[0], 1}} {
			if repeat.same {
				score -= repeat.cost
			}
		}
	}
	return score
}

// next picks the lane's next question, or marks the lane as spent. It drafts the most promising
// option until one that is already drafted leads, and confirms that.
func (h *harvester) next(ctx context.Context, ln *lane) error {
	wantIndirect := (len(ln.picks)+slices.Index(h.categories, ln.category))%2 == 0
	for drafts := 0; ; {
		ready := slices.ContainsFunc(ln.options, func(o *option) bool { return !o.gone && o.candidate != nil })
		var best *option
		var top float64
		for _, o := range ln.options {
			if o.gone || o.candidate == nil && (ready && drafts >= patience || drafts >= maxDrafts) {
				continue
			}
			if score := ln.score(o, wantIndirect); best == nil || score > top {
				best, top = o, score
			}
		}
		if ln.spent = best == nil; ln.spent {
			return nil
		}
		step := h.confirm
		if best.candidate == nil {
			step, drafts = h.draft, drafts+1
		}
		picks := len(ln.picks)
		if err := step(ctx, ln, best); err != nil || len(ln.picks) > picks {
			return err
		}
	}
}

// outcome is a step's result, as the journal keeps it.
type outcome struct {
	Candidate *vet.Candidate `json:",omitempty"`
	Drops     []suite.Drop   `json:",omitempty"`
	BadLead   bool           `json:",omitempty"` // no other question about these tests will fare better
}

func (h *harvester) draft(ctx context.Context, ln *lane, o *option) error {
	result, err := remember(ctx, h, "draft "+suite.Digest(o.Name, o.tests, o.row.ask), func() (outcome, error) {
		return h.draftOption(ctx, o)
	})
	if o.candidate = result.Candidate; o.candidate != nil {
		o.reach = o.candidate.Reach
	}
	h.settle(ln, o, result)
	return err
}

func (h *harvester) confirm(ctx context.Context, ln *lane, o *option) error {
	record := o.candidate.Record
	if slices.ContainsFunc(ln.picks, func(pick *option) bool {
		return pick.row == o.row && (pick.target == o.target || len(record.Answer) > 60) && vet.Alike(pick.candidate.Record.Answer, record.Answer)
	}) {
		h.settle(ln, o, outcome{Drops: []suite.Drop{h.dropQuestion(o.lead, record.Spec, &questions.Refusal{Reason: NearDuplicate})}})
		return nil
	}
	result, err := remember(ctx, h, "confirm "+suite.Digest(record.Spec, record.Tests), func() (outcome, error) {
		err := h.vetter.Confirm(ctx, o.candidate, h.others(o.lead))
		if fault := vet.AsRefusal(err); fault != nil {
			return outcome{Drops: []suite.Drop{h.dropQuestion(o.lead, record.Spec, fault)}, BadLead: true}, nil
		}
		return outcome{Candidate: o.candidate}, err
	})
	if h.settle(ln, o, result); err == nil && !o.gone {
		o.gone, ln.picks = true, append(ln.picks, o)
		h.progress.step(record.Spec.Ask + " of " + o.Name)
	}
	return err
}

func (h *harvester) settle(ln *lane, o *option, result outcome) {
	h.report(result.Drops...)
	if o.gone = result.Candidate == nil; result.BadLead {
		ln.failures[o.target] += 3
	} else if o.gone {
		ln.failures[o.target] += 0.7
	}
	for _, other := range ln.options {
		other.gone = other.gone || result.BadLead && other.lead == o.lead
	}
}

// fill has each lane pick until it holds what is wanted of it, or is spent.
func (h *harvester) fill(ctx context.Context, lanes []*lane, wanted func(*lane) int) error {
	group, ctx := errgroup.WithContext(ctx)
	cores := make(chan struct{}, h.Jobs) // taken for one pick at a time, so that no core idles behind a long lane
	for _, ln := range lanes {
		group.Go(func() (err error) {
			for err == nil && !ln.spent && len(ln.picks) < wanted(ln) {
				cores <- struct{}{}
				if err = ctx.Err(); err == nil {
					err = h.next(ctx, ln)
				}
				<-cores
			}
			return err
		})
	}
	return group.Wait()
}

// place is the index-th question of a lane.
type place struct {
	lane  *lane
	index int
}

// choose returns the questions for the shard's places.
func (h *harvester) choose(ctx context.Context) ([]*option, error) {
	lanes := h.plan()
	var places []place
	for _, ln := range lanes {
		for index := range ln.places {
			places = append(places, place{ln, index})
		}
	}
	from, to := h.Shard.Range(len(places))
	needed := map[*lane]int{}
	for _, p := range places[from:to] {
		needed[p.lane] = p.index + 1
	}
	if err := h.fill(ctx, lanes, func(ln *lane) int { return needed[ln] }); err != nil {
		return nil, err
	}
	empty := func(p place) bool { return p.index >= len(p.lane.picks) }
	if slices.ContainsFunc(places[from:to], empty) {
		if err := h.redeal(ctx, lanes, places, empty); err != nil {
			return nil, err
		}
	}
	var chosen []*option
	for _, p := range places[from:to] {
		if !empty(p) {
			chosen = append(chosen, p.lane.picks[p.index])
		}
	}
	return chosen, nil
}

// redeal gives the places that their own lanes cannot fill to the others, evenly. Only this takes all
// the lanes, so a shard does other shards' work only if one of its own places is empty.
func (h *harvester) redeal(ctx context.Context, lanes []*lane, places []place, empty func(place) bool) error {
	dealt := map[*lane]int{}
	for _, ln := range lanes {
		dealt[ln] = ln.places
	}
	for moved := true; moved; {
		if err := h.fill(ctx, lanes, func(ln *lane) int { return dealt[ln] }); err != nil {
			return err
		}
		moved = false
		open := slices.DeleteFunc(slices.Clone(lanes), func(ln *lane) bool { return ln.spent })
		for i := range places {
			if empty(places[i]) && places[i].lane.spent && len(open) > 0 {
				taker := slices.MinFunc(open, func(a, b *lane) int { return dealt[a] - dealt[b] })
				places[i], moved = place{taker, dealt[taker]}, true
				dealt[taker]++
			}
		}
	}
	for _, category := range h.categories {
		share, found := 0, 0
		for _, ln := range lanes {
			if ln.category == category {
				share, found = share+ln.places, found+len(ln.picks)
			}
		}
		if found == 0 && share > 0 {
			h.notes = append(h.notes, fmt.Sprintf("%s is empty: its share of %d went to the other categories.", category, share))
		} else if found < share {
			h.notes = append(h.notes, fmt.Sprintf("%s has only %d of its %d: the rest went to the other categories.", category, found, share))
		}
	}
	return nil
}
