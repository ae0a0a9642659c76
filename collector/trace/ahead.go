package trace

import "github.com/vmihailenco/msgpack/v5/msgpcode"

const (
	longRun     = 256     // events in a row, after which more are likely
	batchEvents = 2048    // decoded ahead at once,
	batchBytes  = 1 << 20 // unless their values are larger than this
)

// ahead decodes a file's events on another core while its reader's caller works on earlier ones. It
// stops short of any other record, which may change the files and functions that the caller has.
type ahead struct {
	run    int
	ready  []*Event
	coming chan batch // while it is not nil, the reader's decoder is the other goroutine's
}

type batch struct {
	events []*Event
	full   bool
}

// takeAhead returns the next event that was decoded ahead, or nil.
func (r *Reader) takeAhead() (event *Event) {
	if len(r.ready) == 0 && r.coming != nil {
		next := <-r.coming
		if r.ready, r.coming = next.events, nil; next.full {
			r.decodeAhead()
		}
	}
	if len(r.ready) > 0 {
		event, r.ready = r.ready[0], r.ready[1:]
	}
	return event
}

// countRun starts decoding ahead in a long run of events.
func (r *Reader) countRun(record Record) {
	if _, isEvent := record.(*Event); !isEvent {
		r.run = 0
	} else if r.run++; r.run >= longRun && r.file != nil { // A pipe could keep Close waiting.
		r.decodeAhead()
	}
}

func (r *Reader) decodeAhead() {
	coming := make(chan batch, 1)
	r.coming = coming
	go func() {
		next := batch{events: make([]*Event, 0, batchEvents)}
		for size := 0; !next.full && r.in.atEvent(); next.full = len(next.events) == batchEvents || size > batchBytes {
			if event, ok := r.decode().(*Event); ok && r.in.err == nil {
				next.events, size = append(next.events, event), size+r.in.bytes+r.in.items
			}
		}
		coming <- next
	}()
}

func (r *Reader) stopAhead() {
	if r.coming != nil {
		<-r.coming
	}
	r.ahead = ahead{}
}

// atEvent reports whether an event comes next, and takes nothing.
func (d *decoder) atEvent() bool {
	if d.err != nil {
		return false
	}
	var codes []byte
	codes, d.err = d.in.Peek(2)
	return d.err == nil && msgpcode.IsFixedArray(codes[0]) && Kind(codes[1]) <= Raise
}
