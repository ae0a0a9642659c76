package render

import (
	"cmp"
	"fmt"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Select calls visit with the rest of a trace's records as Show would print them: narrowed by a
// filter, and with watched expressions among the locals. It returns visit's first error, or else
// Show's errors once it has visited all that can be read.
func Select(r *trace.Reader, filter Filter, visit func(trace.Record) error) error {
	return selectRecords(r, filter, true, visit)
}

func selectRecords(r *trace.Reader, filter Filter, withWatches bool, visit func(trace.Record) error) error {
	selected, watched := newSelector(filter), watches{}
	var gaps gapCount
	for record, err := range r.Records() {
		if err != nil {
			return err
		}
		var keep bool
		if event, ok := record.(*trace.Event); ok {
			if withWatches {
				watched.addToLocals(event)
			}
			keep = selected.event(event)
		} else {
			gaps.see(record)
			keep = selected.note(record)
		}
		if keep {
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return cmp.Or(selected.unmatched(), gaps.err())
}

// gapCount finds out whether a trace is complete.
type gapCount struct {
	first   *trace.Gap
	count   int
	doubted bool // by its End
}

func (g *gapCount) see(record trace.Record) {
	switch record := record.(type) {
	case *trace.Gap:
		g.first = cmp.Or(g.first, record)
		g.count++
	case *trace.End:
		g.doubted = !record.Complete
	}
}

func (g *gapCount) err() error {
	switch {
	case g.count > 1:
		return fmt.Errorf("%w: it has %d gaps; the first is %s", ErrIncomplete, g.count, Printable(describeGap(g.first)))
	case g.count == 1:
		return fmt.Errorf("%w: %s", ErrIncomplete, Printable(describeGap(g.first)))
	case g.doubted:
		return ErrIncomplete
	}
	return nil
}
