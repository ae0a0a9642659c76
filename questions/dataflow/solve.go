package dataflow

import (
	"encoding/binary"
	"math/big"
	"slices"
)

// status is whether something happened in a run.
type status uint8

const (
	skipped status = iota
	unknown
	ran
)

// evidence is all that the events say of one run of a group.
type evidence struct {
	required []int // blocks that ran
	barred   []int // blocks that did not
	seen     []sighting
	silent   bool   // it began without a line event, so one that is missing proves nothing
	guard    string // the guard's number, if it gave one
	// A run that is cut did not, or may not, reach its end. It passed the sites before done, and none from
	// undone on. If cutAt is not -1, it is the offset at which it stopped, after a line event at lastAt.
	cut           bool
	done, undone  int
	cutAt, lastAt int
}

// sighting is a line event of a run.
type sighting struct {
	line, offset int
	repeated     bool
}

func (e *evidence) key(key []byte) []byte {
	for _, list := range [][]int{e.required, e.barred} {
		for _, n := range list {
			key = binary.AppendVarint(key, int64(n))
		}
		key = binary.AppendVarint(key, -1)
	}
	key = binary.AppendVarint(key, int64(2*len(e.seen)+oneIf(e.silent)))
	for _, s := range e.seen {
		key = binary.AppendVarint(binary.AppendVarint(key, int64(s.offset)), int64(2*s.line+oneIf(s.repeated)))
	}
	key = append(key, e.guard...)
	if e.cut {
		key = append(key, ' ')
		for _, n := range []int{e.done, e.undone, e.cutAt, e.lastAt} {
			key = binary.AppendVarint(key, int64(n))
		}
	}
	return key
}

// maxSolved bounds what is remembered of one group's runs.
const maxSolved = 4096

// solve returns the status of each site. The caller must not change it.
func (a *Analysis) solve(g *group, e *evidence) []status {
	a.key = e.key(a.key[:0])
	statuses, ok := g.solved[string(a.key)]
	if !ok {
		statuses = a.infer(g, *e)
		if len(g.solved) >= maxSolved {
			clear(g.solved)
		}
		g.solved[string(a.key)] = statuses
	}
	return statuses
}

func (a *Analysis) infer(g *group, e evidence) []status {
	e.required, e.barred = slices.Clone(e.required), slices.Clone(e.barred)
	a.readLines(g, &e)
	a.readPasses(g, &e)
	var limits []status
	if e.cut {
		limits = a.readCut(g, &e)
	}
	bits, _ := new(big.Int).SetString(e.guard, 10)
	blocks := g.settle(e, bits)
	if blocks == nil {
		blocks = g.settle(e, nil) // another thread, say, has changed what the guard saw
	}

	statuses := make([]status, len(g.sites))
	stopped := false
	for i, s := range g.sites {
		switch {
		case blocks == nil:
			statuses[i] = unknown
		case !e.cut:
			statuses[i] = blocks[s.block]
		case stopped || i >= e.undone:
			statuses[i] = skipped
		case limits[i] == ran:
			statuses[i] = ran
		case i < e.done && limits[i] != skipped:
			statuses[i] = blocks[s.block]
		default:
			statuses[i] = min(blocks[s.block], limits[i])
			// What would have run for certain, and did not, lies beyond the cut.
			stopped = i >= e.done && limits[i] == skipped && blocks[s.block] == ran
		}
		if s.vague {
			statuses[i] = min(statuses[i], unknown)
		}
	}
	return statuses
}

// readLines draws on which lines of a statement over several had events.
func (a *Analysis) readLines(g *group, e *evidence) {
	if g.first == g.last {
		return
	}
	seen := map[int]bool{}
	for _, s := range e.seen {
		seen[s.line] = true
		if owner, ok := g.owners[s.line]; ok {
			e.required = append(e.required, owner)
		}
	}
	if e.cut || e.silent || a.isGenerator() {
		return
	}
	for _, l := range g.loads {
		if !seen[l.line] && (g.blocks[l.block].loop == 0 || a.code.inlines) {
			e.barred = append(e.barred, l.block)
		}
	}
}

// readPasses draws on the events that an inlined comprehension gives for its passes.
func (a *Analysis) readPasses(g *group, e *evidence) {
	if slices.ContainsFunc(e.seen, func(s sighting) bool { return s.offset < 0 }) || len(e.seen) == 0 {
		return
	}
	for _, l := range g.loops {
		spans, passed, doubt := a.code.loopSpans(g, l), false, false
		for _, span := range spans {
			for _, s := range e.seen {
				atHead := span.head <= s.offset && s.offset < span.body
				passed = passed || span.body <= s.offset && s.offset < span.exit || atHead && (!span.startsLine || s.repeated && l.once)
				doubt = doubt || atHead && s.repeated
				if l.element > 0 && s.offset == span.added {
					e.required = append(e.required, l.element)
				}
			}
		}
		if passed {
			e.required = append(e.required, l.pass)
		} else if len(spans) > 0 && !doubt && !e.cut && !e.silent && len(g.members) == 1 {
			e.barred = append(e.barred, l.pass)
		}
	}
}

// possible returns, for each block, whether a run can pass it at all. Only a cut one fails an assert.
func (g *group) possible(cut bool) []bool {
	open := slices.Repeat([]bool{true}, len(g.blocks))
	for _, m := range g.members {
		if m.stmt.Node.Is("Assert") && !cut {
			open[m.raises] = false
		}
	}
	return open
}

// settle returns each block's status in a run that goes on to its end, or nil if the evidence allows none.
func (g *group) settle(e evidence, bits *big.Int) []status {
	open := g.possible(e.cut)
	for _, b := range e.barred {
		open[b] = false
	}
	// Passes differ, so a block of a comprehension is not required together with the others.
	var required, witnesses []int
	for _, b := range e.required {
		if loop := g.blocks[b].loop; loop > 0 {
			b, witnesses = loop, append(witnesses, b)
		}
		required = append(required, b)
	}
	for i, d := range g.decisions {
		flags := verdict(bits, i)
		if flags == 0 || d.yes == 0 {
			continue
		}
		open[d.yes], open[d.no] = open[d.yes] && flags&canYes != 0, open[d.no] && flags&canNo != 0
		if flags&sureYes != 0 {
			witnesses = append(witnesses, d.yes)
		}
		if flags&sureNo != 0 {
			witnesses = append(witnesses, d.no)
		}
	}
	blocks := g.paths(open, required)
	for _, witness := range witnesses {
		if loop := g.blocks[witness].loop; blocks == nil || loop == 0 || blocks[loop] != ran || blocks[witness] == ran {
			continue
		}
		pass := g.paths(open, append(slices.Clip(required), witness))
		if pass == nil {
			return nil
		}
		for b := range blocks {
			if pass[b] == ran {
				blocks[b] = ran
			}
		}
	}
	return blocks
}

// paths returns which blocks lie on none, some or all of the ways through open blocks that pass all the
// required ones, or nil if there is no such way. As blocks are in order, a way misses a block exactly if
// one of its steps leaps over it.
func (g *group) paths(open []bool, required []int) []status {
	count := len(g.blocks)
	floor := make([]int, count) // the last required block before each
	for _, b := range required {
		if b+1 < count {
			floor[b+1] = b
		}
	}
	reached := make([]bool, count)
	reached[0] = open[0]
	for b := 1; b < count; b++ {
		floor[b] = max(floor[b], floor[b-1])
		reached[b] = open[b] && slices.ContainsFunc(g.blocks[b].preds, func(p int) bool { return reached[p] && p >= floor[b] })
	}
	if !reached[count-1] {
		return nil
	}
	statuses := make([]status, count)
	statuses[count-1] = unknown
	leap := count // the earliest block from which a step lands after the current one
	for b := count - 1; b >= 0; b-- {
		if statuses[b] == skipped {
			continue
		}
		if leap >= b {
			statuses[b] = ran
		}
		for _, p := range g.blocks[b].preds {
			if reached[p] && p >= floor[b] {
				statuses[p], leap = unknown, min(leap, p)
			}
		}
	}
	return statuses
}
