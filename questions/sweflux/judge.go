package sweflux

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions/score"
)

// naming is one way in which the log names functions, as a value of TRACE_QUALNAME.
type naming string

const (
	short     naming = "0" // module.method, up to Python 3.10
	qualified naming = "1" // module.Class.method
	noEvents  naming = ""  // a log without any function
)

// judge parses the recorded runs and compares. An instance does not say which Python made it, and
// so how its parser expects functions to be named: the way of this Python is tried, then the other.
func (r *Reproducer) judge(ctx context.Context, inst *instance, result *Result) error {
	first, second := qualified, short
	if rules, _ := logSettings(inst.runs[0]).Rules(r.version); !rules.Qualified {
		first, second = second, first
	}
	blank := r.attempt(ctx, inst, noEvents)
	best := r.attempt(ctx, inst, first)
	if !best.same() {
		if other := r.attempt(ctx, inst, second); other.merit(blank) > best.merit(blank) {
			best = other
		}
	}
	if r.config.Keep != "" {
		if err := r.keep(inst, best.naming, filepath.Join(r.config.Keep, result.Instance+".log")); err != nil {
			return err
		}
	}
	if best.err != nil {
		return best.err
	}
	result.Status, result.Detail, result.Published, result.Ours = Different, best.difference, best.published, best.ours
	if best.same() {
		result.Status = Same
		if blank.same() {
			result.Notes = append(result.Notes, "the parser gives this answer for an empty log too")
		}
	}
	return nil
}

// attempt is one run of the parser.
type attempt struct {
	naming          naming
	published, ours any
	difference      string
	err             error
}

func (a attempt) same() bool { return a.err == nil && a.difference == "" }

// The merits of an attempt, from the least.
const (
	failed = iota
	sawNothing
	disagreed
	reproduced
)

// merit ranks an attempt, given the one with an empty log. A parser that answers as it does for
// that log has not found its function, and its difference says little.
func (a attempt) merit(blank attempt) int {
	switch {
	case a.err != nil:
		return failed
	case a.same():
		return reproduced
	case blank.err == nil && score.Difference(blank.ours, a.ours) == "":
		return sawNothing
	}
	return disagreed
}

func (r *Reproducer) attempt(ctx context.Context, inst *instance, how naming) attempt {
	a := attempt{naming: how}
	for _, run := range inst.runs {
		a.err = cmp.Or(a.err, r.stage.root.RemoveAll(r.stage.name(inst.logOf(run))))
	}
	for index, run := range inst.runs {
		a.err = cmp.Or(a.err, r.appendTo(inst.logOf(run), func(log *os.File) error {
			return r.writeLog(log, inst, index, how)
		}))
	}
	var written any
	if a.err == nil {
		written, a.err = r.parse(ctx, inst)
	}
	if a.err == nil {
		a.published, a.ours, a.err = answersOf(inst.oracle, written)
		a.difference = score.Difference(a.published, a.ours)
	}
	return a
}

func (r *Reproducer) appendTo(name string, write func(*os.File) error) error {
	file, err := r.stage.openLog(name)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func (r *Reproducer) writeLog(w io.Writer, inst *instance, index int, how naming) error {
	if how == noEvents {
		return nil
	}
	reader, err := trace.Open(r.tracePath(index))
	if err != nil {
		return err
	}
	settings := logSettings(inst.runs[index])
	settings["TRACE_QUALNAME"] = string(how)
	return errors.Join(render.Show(w, reader, render.Options{Format: render.SWEFlux, Log: settings}), reader.Close())
}

func (r *Reproducer) keep(inst *instance, how naming, path string) error {
	file, err := trace.CreateFile(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	for index := range inst.runs {
		if err := r.writeLog(file, inst, index, how); err != nil {
			return err
		}
	}
	return file.Commit()
}
