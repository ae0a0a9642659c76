package source

import (
	"slices"
	"strings"
)

// Instr is one bytecode instruction.
type Instr struct {
	Op      string // its name in the dis module
	Name    string // the local, cell or free variable it names; two are joined by a comma
	Offset  int
	Arg     int
	Target  int // the offset it jumps to, or -1
	Handler int // the offset at which an exception raised here is handled, or -1
	Span        // Line is 0 if it has none; Python 3.10 gives only Line
}

// FallsThrough reports whether the next instruction can run after this one.
func (in Instr) FallsThrough() bool {
	switch in.Op {
	case "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE",
		"JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT":
		return false
	}
	return true
}

// Jumps reports whether the instruction at Target can run next, without an exception.
func (in Instr) Jumps() bool {
	return in.Target >= 0 && !strings.HasPrefix(in.Op, "SETUP_") && in.Op != "END_ASYNC_FOR"
}

// raisesSilently reports whether the instruction can raise without an exception event in a trace.
func (in Instr) raisesSilently() bool {
	switch in.Op {
	case "RERAISE", "END_ASYNC_FOR", "CLEANUP_THROW", "GET_ANEXT", "SEND", "YIELD_FROM":
		return true
	}
	return in.Op == "RAISE_VARARGS" && in.Arg == 0
}

// quiet reports whether some interpreter never gives the instruction a line event.
func (in Instr) quiet() bool {
	switch in.Op {
	case "RESUME", "END_FOR", "POP_ITER", "END_SEND", "END_ASYNC_FOR", "GEN_START":
		return true
	}
	return false
}

func (in Instr) jumpsBack() bool { return in.Jumps() && in.Target <= in.Offset }

func (in Instr) hasColumns() bool { return in.EndLine > 0 && in.EndCol > 0 }

func (in Instr) onlyLeaves() bool {
	return in.Op == "JUMP_FORWARD" || in.Op == "JUMP_ABSOLUTE" || in.Op == "RERAISE"
}

// findBlockHandlers fills in the handlers of Python 3.10 code, which keeps a stack of blocks instead.
func findBlockHandlers(code []Instr) {
	type block struct {
		handler int // where an exception goes while this block is the innermost
		outer   *block
	}
	if !slices.ContainsFunc(code, func(in Instr) bool { return strings.HasPrefix(in.Op, "SETUP_") && in.Target >= 0 }) {
		return
	}
	seen := make([]bool, len(code))
	var follow func(at int, top *block)
	follow = func(at int, top *block) {
		for ; at >= 0 && at < len(code) && !seen[at] && top != nil; at++ {
			in := &code[at]
			seen[at], in.Handler = true, top.handler
			switch {
			case in.Jumps():
				follow(instrAt(code, in.Target), top)
			case in.Target >= 0 && in.Op != "END_ASYNC_FOR":
				follow(instrAt(code, in.Target), &block{handler: top.handler, outer: top})
				top = &block{handler: in.Target, outer: top}
			case in.Op == "POP_BLOCK" || in.Op == "POP_EXCEPT" || in.Op == "END_ASYNC_FOR":
				top = top.outer
			}
			if !in.FallsThrough() {
				return
			}
		}
	}
	follow(0, &block{handler: -1})
}
