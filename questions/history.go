package questions

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// history follows a variable through one invocation, for value_history.
type history struct {
	in      *invocation
	part    *share[string]
	listed  *string        // the last value
	looked  trace.Reading  // at the last look
	ran     []*source.Stmt // since then
	line    int            // of the last of these
	yielded *trace.Reading // if the frame is suspended, the value at which it is
}

func (h *history) event(m *moment) {
	s, q := h.in.site, h.in.site.q
	between, doubt := m.Kind == trace.Call || m.Kind == trace.Return, false
	for _, move := range m.moves {
		switch move.Kind {
		case source.MoveFinish, source.MoveAbort:
			h.ran, h.line = append(h.ran, move.Stmt), move.Stmt.First
			if move.Kind == source.MoveFinish && move.Now {
				between, doubt = true, move.Doubt && m.Kind == trace.Line
			}
		case source.MoveBegin:
			if move.Now {
				between, doubt = true, move.Doubt
			}
		case source.MoveLeave:
			if mentions(q.spec.Variable, move.Stmt.Node.Binds()) {
				h.ran = append(h.ran, move.Stmt)
			}
		}
	}
	reading, ok := m.read(0)
	if h.yielded = nil; m.Kind == trace.Yield && ok {
		h.yielded = new(reading)
	}
	if !between {
		return
	}
	if m.Kind == trace.Call {
		h.line = m.Func.DefLine
	}
	changed := reading.Status != h.looked.Status || reading.Value.Repr != h.looked.Value.Repr
	if !ok || doubt && changed || h.hidesValue(reading) {
		q.fail(unsettled(s, h.line, "`"+q.spec.Variable+"` between two statements"))
		return
	}
	h.looked, h.ran = reading, h.ran[:0]
	at := m.mark(h.line)
	if !q.usable(at, q.spec.Variable, reading) {
		return
	}
	if value := q.repr(at, q.spec.Variable, reading); h.listed == nil || *h.listed != value {
		h.listed = new(value)
		h.part.add(value)
		q.note(at, "%s = %s", q.spec.Variable, value)
	}
}

// hidesValue reports whether more than one of the statements since the last look may have changed the value.
func (h *history) hidesValue(now trace.Reading) bool {
	if len(h.ran) < 2 {
		return false
	}
	s := h.in.site
	probe := s.need.Probes[0]
	return len(slices.DeleteFunc(h.ran, func(stmt *source.Stmt) bool {
		return s.spares(stmt, probe, h.looked) && s.spares(stmt, probe, now)
	})) > 1
}

// end accepts an invocation that never ends only if nothing can change the value before its exit.
func (h *history) end() {
	s := h.in.site
	if y := h.yielded; !h.in.ended && (y == nil || y.Status != h.looked.Status || y.Value.Repr != h.looked.Value.Repr ||
		y.Status == trace.Read && !isScalar(y.Value) || !slices.Contains(s.ownNames(), s.q.spec.Variable)) {
		s.q.fail(h.in.unfinished())
	}
	h.part.close()
}
