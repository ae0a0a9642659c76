package render

import (
	"cmp"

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
