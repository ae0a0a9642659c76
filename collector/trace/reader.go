package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

const zstdMagic = "\x28\xb5\x2f\xfd"

// Reader streams a trace. It is not safe for concurrent use.
//
// Nothing that it returns is reused: a caller may keep any Event, with its slices. All the records
// that refer to one function or one test share its *Func or *Test. The reader itself keeps only the
// source files and functions.
type Reader struct {
	file   *os.File // if Open opened it
	unzip  *zstd.Decoder
	in     *decoder
	header Header

	files    []*source.File
	funcs    []*Func
	declared int   // bytes that files and funcs take
	test     *Test // the latest
	last     place
	events   int
	err      error
	ahead
}

// Open opens the trace in a file. Its errors, and the Reader's, name the path.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	reader := &Reader{file: file}
	if err := reader.start(file); err != nil {
		_ = reader.Close()
		return nil, err
	}
	return reader, nil
}

// NewReader reads a trace's header from r.
func NewReader(r io.Reader) (*Reader, error) {
	reader := new(Reader)
	if err := reader.start(r); err != nil {
		_ = reader.Close()
		return nil, err
	}
	return reader, nil
}

// NewRawReader reads the header of what a NewRawWriter writes.
func NewRawReader(r io.Reader) (*Reader, error) {
	reader := new(Reader)
	if err := reader.readHeader(r); err != nil {
		return nil, err
	}
	return reader, nil
}

const remedy = "make one with `fluxtrace trace -o FILE`"

func (r *Reader) start(from io.Reader) error {
	buffered := bufio.NewReaderSize(from, 64<<10)
	magic, err := buffered.Peek(len(zstdMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(magic) == 0:
		return r.errorf("%w: the file is empty; %s", ErrForeign, remedy)
	case !strings.HasPrefix(zstdMagic, string(magic)):
		return r.errorf("%w: %s", ErrForeign, remedy)
	}
	r.unzip, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	return r.readHeader(r.unzip)
}

func (r *Reader) readHeader(records io.Reader) error {
	r.in = newDecoder(records)
	if r.in.peek(); r.in.err != nil {
		return r.explain(r.in.err)
	}
	length := r.in.array(2)
	if r.in.text() != signature {
		return r.errorf("%w: it is some other zstd file; %s", ErrForeign, remedy)
	}
	switch version := r.in.integer(); {
	case version > Version:
		return r.errorf("%w: its format is version %d and this one reads up to %d; upgrade fluxtrace", ErrNewer, version, Version)
	case version < 1:
		r.in.failf("there is no version %d", version)
	}
	r.in.skip(length - 2)
	length = r.in.array(2)
	if r.in.text() != tagHeader {
		r.in.failf("it has no header")
	}
	r.in.body(&r.header)
	r.in.skip(length - 2)
	return r.explain(r.in.err)
}

// Header returns the trace's header.
func (r *Reader) Header() Header { return r.header }

// Next returns the next record, and io.EOF after the End. The End comes only once the checksum of
// the whole file has been found right. A file that is cut gives the records before the cut, then
// ErrCut; after ErrCorrupt the records that came before are in doubt too.
func (r *Reader) Next() (Record, error) {
	if event := r.takeAhead(); event != nil {
		return event, nil
	}
	for r.err == nil {
		record := r.decode()
		if r.in.err != nil {
			r.err = r.explain(r.in.err)
		} else if record != nil {
			r.countRun(record)
			return record, nil
		}
	}
	return nil, r.err
}

// Records yields the remaining records. An error other than io.EOF is yielded last, with a nil record.
func (r *Reader) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for {
			record, err := r.Next()
			if errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Close releases the reader, and closes the file if Open opened it.
func (r *Reader) Close() error {
	r.stopAhead()
	r.err = fs.ErrClosed
	if r.unzip != nil {
		r.unzip.Close()
	}
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// decode reads one record, and returns nil for one that is not passed on.
func (r *Reader) decode() Record {
	r.in.bytes, r.in.items = 0, 0
	length := r.in.array(2)
	if !msgpcode.IsString(r.in.peek()) {
		return r.decodeEvent(length)
	}
	record := r.decodeBody(r.in.text())
	r.in.skip(length - 2)
	if _, ok := record.(*End); ok && r.in.err == nil {
		if r.in.peek(); errors.Is(r.in.err, io.EOF) {
			r.in.err, r.err = nil, io.EOF
		} else {
			r.in.failf("more follows its end")
		}
	}
	return record
}

func (r *Reader) decodeBody(tag string) Record {
	switch tag {
	case tagFile:
		r.decodeFile()
	case tagFunc:
		return r.decodeFunc()
	case tagTest:
		r.test = bodyOf[Test](r.in)
		return r.test
	case tagPhase:
		return bodyOf[Phase](r.in)
	case tagOutcome:
		outcome := bodyOf[wireOutcome](r.in)
		if outcome.Test = r.testNamed(outcome.TestID); outcome.Test == nil {
			r.in.failf("an outcome has no test")
		}
		return &outcome.Outcome
	case tagGap:
		gap := bodyOf[wireGap](r.in)
		gap.Test = r.testNamed(gap.TestID)
		return &gap.Gap
	case tagChild:
		child := bodyOf[wireChild](r.in)
		child.Test = r.testNamed(child.TestID)
		return &child.Child
	case tagEnd:
		return bodyOf[End](r.in)
	default:
		r.in.skip(1)
	}
	return nil
}

func bodyOf[T any](in *decoder) *T {
	body := new(T)
	in.body(body)
	return body
}

func (r *Reader) testNamed(id string) *Test {
	switch id {
	case "":
		return nil
	case r.test.Name():
		return r.test
	}
	return &Test{ID: id}
}

// declare counts the current record among those that the reader keeps.
func (r *Reader) declare() {
	const perRecord, perItem = 512, 16
	if r.declared += perRecord + r.in.bytes + perItem*r.in.items; r.declared > MaxDeclaredBytes {
		r.in.failf("its source files and functions are over the limit of %d MiB", MaxDeclaredBytes>>20)
	}
}

func (r *Reader) decodeFile() {
	stored := bodyOf[wireFile](r.in)
	r.declare()
	file := &source.File{Path: stored.Path, Module: stored.Module, Text: stored.Text}
	r.files = append(r.files, file)
	if len(stored.Outline) > MaxFileFuncs {
		r.in.failf("a file is over the limit of %d functions", MaxFileFuncs)
		return
	}
	for _, place := range stored.Outline {
		file.Outline = append(file.Outline, &source.Func{
			File: file, Name: place.Name, CodeName: place.CodeName, Resumable: place.Resumable,
			FirstLine: place.FirstLine, DefLine: place.DefLine, EndLine: place.EndLine,
		})
	}
}

func (r *Reader) decodeFunc() Record {
	stored := bodyOf[wireFunc](r.in)
	r.declare()
	if stored.File < 0 || stored.File >= len(r.files) {
		r.in.failf("there is no file %d", stored.File)
		return nil
	}
	file := r.files[stored.File]
	if len(file.Funcs) == MaxFileFuncs {
		r.in.failf("a file is over the limit of %d functions", MaxFileFuncs)
	}
	fn := &source.Func{
		File: file, Name: stored.Name, Class: stored.Class, CodeName: stored.CodeName,
		FirstLine: stored.FirstLine, DefLine: stored.DefLine, EndLine: stored.EndLine, Resumable: stored.Resumable,
		Lines: stored.Lines, Fingerprint: stored.Fingerprint,
	}
	earlier := file.Funcs
	if len(stored.Facts) > 0 {
		if _, err := file.AddFunc(fn, stored.Facts); err != nil {
			r.in.failf("%s", err) // not wrapped: facts that end early are no cut
		}
	}
	// Functions are declared as they first run, but a file lists them in source order.
	at := sort.Search(len(earlier), func(i int) bool { return earlier[i].FirstLine > fn.FirstLine })
	file.Funcs = slices.Insert(earlier, at, fn)
	record := &Func{Func: fn, Capture: stored.Capture}
	r.funcs = append(r.funcs, record)
	return record
}

func (r *Reader) decodeEvent(length int) Record {
	kind := Kind(r.in.index("kind of event", int(Raise)+1))
	if !r.in.null() {
		r.decodePlace()
	}
	if length <= fieldOffset || r.last.fn == nil || r.last.inTest && r.test == nil {
		r.in.failf("an event lacks its function, test or line")
		return nil
	}
	event := &Event{Kind: kind, Func: r.last.fn, Thread: r.last.thread, Frame: r.last.frame, Parent: r.last.parent}
	if r.last.inTest {
		event.Test = r.test
	}
	if r.in.eventFields(event, length); r.in.err == nil {
		r.events++
	}
	return event
}

func (r *Reader) decodePlace() {
	length := r.in.array(5)
	if index := r.in.index("function", len(r.funcs)); r.in.err == nil {
		r.last = place{
			fn: r.funcs[index], inTest: r.in.boolean(), thread: r.in.integer(), frame: r.in.integer(), parent: r.in.integer(),
		}
	}
	r.in.skip(length - 5)
}

// explain turns a decoder's error into the cause and its remedy.
func (r *Reader) explain(err error) error {
	switch {
	case err == nil || errors.As(err, new(*fs.PathError)):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return r.errorf("%w after %d events: its run was killed, its disk was full or it was not copied whole; record or copy it again",
			ErrCut, r.events)
	}
	return r.errorf("%w (%w), so none of it can be trusted; record or copy it again", ErrCorrupt, err)
}

func (r *Reader) errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if r.file != nil {
		return fmt.Errorf("%s: %w", r.file.Name(), err)
	}
	return err
}
