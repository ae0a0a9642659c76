package trace

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

const (
	writeWindow = 1 << 20  // how far back the compressor looks
	writeBatch  = 64 << 10 // bytes of records that are handed to it at once
)

// Writer streams a trace. It starts no goroutine and is not safe for concurrent use. After an
// error every call returns that error.
type Writer struct {
	zip   stream
	out   *encoder
	files map[[3]string]int // by path, module and text
	funcs map[*Func]int
	test  *Test // the latest
	last  place
	ended bool
	err   error
}

// stream is where a Writer's encoded records go.
type stream interface {
	io.WriteCloser
	Flush() error
}

// rawStream passes them on as they are.
type rawStream struct{ io.Writer }

func (rawStream) Flush() error { return nil }
func (rawStream) Close() error { return nil }

// NewWriter starts a trace on w, and writes its header through at once.
func NewWriter(w io.Writer, h Header) (*Writer, error) {
	zip, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(writeWindow))
	if err != nil {
		return nil, err
	}
	return newWriter(zip, h)
}

// NewRawWriter is NewWriter without the compression, which is most of the cost of a short trace. What it
// writes is no .flux file: it is for a NewRawReader in the same program.
func NewRawWriter(w io.Writer, h Header) (*Writer, error) { return newWriter(rawStream{w}, h) }

func newWriter(zip stream, h Header) (*Writer, error) {
	writer := &Writer{zip: zip, out: newEncoder(), files: map[[3]string]int{}, funcs: map[*Func]int{}}
	if err := errors.Join(writer.out.tagged(signature, Version), writer.out.tagged(tagHeader, h)); err != nil {
		return nil, err
	}
	if err := writer.Flush(); err != nil {
		return nil, err
	}
	return writer, nil
}

// Write adds a record. It keeps no Event, nor any slice or value of one. An Event's Func must have
// been written before, as the same pointer, and its Test must be nil or the latest one written. A
// source file's text is written ahead of its first Func. An Outcome is flushed, so that a run that
// is killed leaves its finished tests readable.
func (w *Writer) Write(record Record) error {
	if w.err != nil {
		return w.err
	}
	start := w.out.buffer.Len()
	if w.err = w.encode(record); w.err == nil && w.out.buffer.Len()-start > MaxRecordBytes {
		w.err = fmt.Errorf("a record of the trace is over the limit of %d MiB: capture fewer values", MaxRecordBytes>>20)
	}
	if w.err != nil {
		w.out.buffer.Truncate(start)
		return w.err
	}
	if _, ok := record.(*Outcome); ok {
		return w.Flush()
	}
	if w.out.buffer.Len() >= writeBatch {
		_, w.err = w.out.buffer.WriteTo(w.zip)
	}
	return w.err
}

func (w *Writer) encode(record Record) error {
	if w.ended {
		return errors.New("trace: a record was written after the end")
	}
	switch record := record.(type) {
	case *Event:
		return w.encodeEvent(record)
	case *Func:
		return w.encodeFunc(record)
	case *Test:
		w.test = record
		return w.out.tagged(tagTest, record)
	case *Phase:
		return w.out.tagged(tagPhase, record)
	case *Outcome:
		return w.out.tagged(tagOutcome, wireOutcome{record.Test.Name(), *record})
	case *Gap:
		return w.out.tagged(tagGap, wireGap{record.Test.Name(), *record})
	case *Child:
		return w.out.tagged(tagChild, wireChild{record.Test.Name(), *record})
	case *End:
		w.ended = true
		return w.out.tagged(tagEnd, record)
	}
	return errors.New("trace: a nil record was written")
}

func (w *Writer) encodeEvent(event *Event) error {
	if event.Test != nil && event.Test != w.test && event.Test.ID != w.test.Name() {
		return fmt.Errorf("trace: an event of %s was written outside that test", event.Test.ID)
	}
	here := place{event.Func, event.Thread, event.Frame, event.Parent, event.Test != nil}
	if here == w.last && here.fn != nil {
		w.out.event(event, samePlace)
		return nil
	}
	index, ok := w.funcs[event.Func]
	if !ok {
		return errors.New("trace: an event was written before its function")
	}
	w.last = here
	w.out.event(event, index)
	return nil
}

func (w *Writer) encodeFunc(fn *Func) error {
	file, err := w.encodeFile(fn.File)
	if err != nil {
		return err
	}
	if _, ok := w.funcs[fn]; ok {
		return fmt.Errorf("trace: the function %s was written twice", fn.Name)
	}
	w.funcs[fn] = len(w.funcs)
	return w.out.tagged(tagFunc, wireFunc{
		File: file, Name: fn.Name, Class: fn.Class, CodeName: fn.CodeName,
		FirstLine: fn.FirstLine, DefLine: fn.DefLine, EndLine: fn.EndLine, Resumable: fn.Resumable,
		Lines: fn.Lines, Fingerprint: fn.Fingerprint, Capture: fn.Capture, Facts: fn.Facts(),
	})
}

// encodeFile returns a file's index, and writes the file if it is new.
func (w *Writer) encodeFile(file *source.File) (int, error) {
	key := [3]string{file.Path, file.Module, file.Text}
	if index, ok := w.files[key]; ok {
		return index, nil
	}
	index := len(w.files)
	w.files[key] = index
	stored := wireFile{Path: file.Path, Module: file.Module, Text: file.Text}
	for _, fn := range file.Defined() {
		stored.Outline = append(stored.Outline, wirePlace{fn.Name, fn.CodeName, fn.FirstLine, fn.DefLine, fn.EndLine, fn.Resumable})
	}
	return index, w.out.tagged(tagFile, stored)
}

// Flush makes all that was written readable from the underlying writer.
func (w *Writer) Flush() error {
	if w.err == nil {
		_, w.err = w.out.buffer.WriteTo(w.zip)
	}
	if w.err == nil {
		w.err = w.zip.Flush()
	}
	return w.err
}

// Close finishes the stream, and leaves the underlying writer open. Writing an End first is the
// caller's job: without one the trace reads as cut. Close may be called again.
func (w *Writer) Close() error {
	_, err := w.out.buffer.WriteTo(w.zip)
	if err == nil {
		err = w.zip.Close()
	}
	w.ended = true
	if w.err == nil {
		w.err = err
	}
	return w.err
}
