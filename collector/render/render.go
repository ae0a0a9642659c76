// Package render prints a trace in the formats of `fluxtrace show`.
package render

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Format is a way to print a trace.
type Format string

// The formats.
const (
	Text        Format = "text"        // reads like the program
	JSONL       Format = "jsonl"       // one object an event
	Invocations Format = "invocations" // JSON lines, one object a call
	SWEFlux     Format = "sweflux"     // SWE-Flux's trace.log
	Perfetto    Format = "perfetto"    // Trace Event JSON
)

// Options says what Show prints. The zero value is the whole trace as plain text.
type Options struct {
	Format Format
	Filter
	Terminal bool        // the output is a terminal; only SWEFlux has control characters to hold back for that
	Color    bool        // Text
	Whole    bool        // Text: do not shorten long values
	Outcomes bool        // JSONL and Invocations: add a line for each test's outcome
	Log      LogSettings // SWEFlux
}

// ErrIncomplete is wrapped by Show's error when a trace that it printed has gaps.
var ErrIncomplete = errors.New("the trace is incomplete")

// printer is one format. It appends to its page.
type printer interface {
	event(*trace.Event)
	note(trace.Record) // any other record
	finish()
}

// page is the output that is not yet written.
type page struct{ out []byte }

func (p *page) add(texts ...string) {
	for _, text := range texts {
		p.out = append(p.out, text...)
	}
}

func (p *page) number(n int) { p.out = strconv.AppendInt(p.out, int64(n), 10) }

func (p *page) printable(text string) { p.out = appendPrintable(p.out, text) }

func (p *page) writeTo(w io.Writer) error {
	_, err := w.Write(p.out)
	p.out = p.out[:0]
	return err
}

// Show prints the rest of a trace. One that is cut, corrupt or has gaps is printed as far as it
// goes, and then gives an error. So does a filter that matched nothing.
func Show(w io.Writer, r *trace.Reader, o Options) error {
	const batch = 64 << 10
	out := new(page)
	format, err := newPrinter(out, r.Header(), o)
	if err != nil {
		return err
	}
	// SWE-Flux's log has only true locals.
	err = selectRecords(r, o.Filter, o.Format != SWEFlux, func(record trace.Record) error {
		if event, ok := record.(*trace.Event); ok {
			format.event(event)
		} else {
			format.note(record)
		}
		if len(out.out) < batch {
			return nil
		}
		return out.writeTo(w)
	})
	format.finish()
	return cmp.Or(out.writeTo(w), err)
}

func newPrinter(out *page, header trace.Header, o Options) (printer, error) {
	switch o.Format {
	case Text, "":
		return newTextPrinter(out, o), nil
	case JSONL:
		return &jsonlPrinter{page: out, options: o}, nil
	case Invocations:
		return newInvocationPrinter(out, o), nil
	case SWEFlux:
		return newLogPrinter(out, header, o)
	case Perfetto:
		return newPerfettoPrinter(out), nil
	}
	return nil, fmt.Errorf("there is no format %q", o.Format)
}

func describeGap(gap *trace.Gap) string { return gap.Cause + ": " + gap.Detail }

func describeChild(child *trace.Child) string {
	return "a child process ran and was not traced: " + child.Program
}
