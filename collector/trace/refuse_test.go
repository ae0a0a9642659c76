package trace_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

type (
	list   = []any
	object = map[string]any
	raw    = msgpack.RawMessage
)

var zipper, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))

// pack builds a file without the Writer.
func pack(records ...any) []byte {
	var plain bytes.Buffer
	for _, record := range records {
		if err := msgpack.NewEncoder(&plain).Encode(record); err != nil {
			panic(err)
		}
	}
	return zipper.EncodeAll(plain.Bytes(), nil)
}

// packAfterFunc builds a file that opens well and declares one function.
func packAfterFunc(records ...any) []byte {
	opening := list{list{"fluxtrace", 1}, list{"header", object{}}, list{"file", object{}}, list{"func", object{"name": "f"}}}
	return pack(append(opening, records...)...)
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	place, end := list{0, false, 1, 1, 0}, list{"end", object{}}
	for name, c := range map[string]struct {
		data []byte
		is   error
		says string
	}{
		"empty":        {nil, trace.ErrForeign, "empty"},
		"text":         {[]byte(`{"event": "line"}`), trace.ErrForeign, "fluxtrace trace -o"},
		"other zstd":   {zipper.EncodeAll([]byte("hello"), nil), trace.ErrForeign, "other zstd file"},
		"newer":        {pack(list{"fluxtrace", 2}), trace.ErrNewer, "version 2"},
		"no header":    {pack(list{"fluxtrace", 1}, end), trace.ErrCorrupt, "no header"},
		"no end":       {packAfterFunc(list{2, place, 1, 0}), trace.ErrCut, "after 1 events"},
		"two traces":   {append(packAfterFunc(end), packAfterFunc(end)...), trace.ErrCorrupt, "more follows"},
		"junk follows": {append(packAfterFunc(end), "junk and more"...), trace.ErrCorrupt, "magic"},
		"kind":         {packAfterFunc(list{6, place, 1, 0}), trace.ErrCorrupt, "no kind of event 6"},
		"no place":     {packAfterFunc(list{2, nil, 1, 0}), trace.ErrCorrupt, "lacks its function"},
		"no test":      {packAfterFunc(list{2, list{0, true, 1, 1, 0}, 1, 0}), trace.ErrCorrupt, "lacks its function, test"},
		"function":     {packAfterFunc(list{2, list{1, false, 1, 1, 0}, 1, 0}), trace.ErrCorrupt, "no function 1"},
		"file":         {packAfterFunc(list{"func", object{"file": -1}}), trace.ErrCorrupt, "no file -1"},
		"facts":        {packAfterFunc(list{"func", object{"facts": []byte{0x93}}}), trace.ErrCorrupt, "syntax facts"},
		"name":         {packAfterFunc(list{2, place, 1, 0, list{0, list{"", ""}}}), trace.ErrCorrupt, "no name 0"},
		"probe":        {packAfterFunc(list{2, place, 1, 0, list{}, 0, nil, nil, list{list{0, 0, list{"", ""}}}}), trace.ErrCorrupt, "no probe 0"},
		"long text":    {packAfterFunc(list{"gap", object{"detail": raw("\xdb\xff\xff\xff\xff")}}), trace.ErrCorrupt, "64 MiB"},
		"long array":   {packAfterFunc(list{2, place, 1, 0, raw("\xdd\xff\xff\xff\xfe")}), trace.ErrCorrupt, "elements"},
		"long map":     {packAfterFunc(list{"end", raw("\xdf\xff\xff\xff\xff")}), trace.ErrCorrupt, "elements"},
		"extension":    {packAfterFunc(list{"x", raw("\xc9\xff\xff\xff\xff")}), trace.ErrCorrupt, "extension"},
		"deep":         {packAfterFunc(list{"x", raw(strings.Repeat("\x91", 1<<20))}), trace.ErrCorrupt, "nested"},
		"wide window":  {[]byte("\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x"), trace.ErrCorrupt, "window"},
	} {
		_, err := decode(c.data)
		assert.ErrorIs(t, err, c.is, name)
		assert.ErrorContains(t, err, c.says, name)
	}
}

func TestEveryCutIsRefusedAfterTheRecordsBeforeIt(t *testing.T) {
	whole, most := encode(t, sample()), 0
	for length := 1; length < len(whole); length++ {
		records, err := decode(whole[:length])
		require.ErrorIs(t, err, trace.ErrCut, "%d bytes", length)
		most = max(most, len(records))
	}
	assert.Equal(t, 13, most, "all up to the test's outcome")
}

func TestNoChangedBitGivesOtherRecords(t *testing.T) {
	whole := encode(t, sample())
	for at := range whole {
		data := bytes.Clone(whole)
		data[at] ^= 1 << (at % 8)
		if records, err := decode(data); err == nil {
			require.Equal(t, sample(), records, "byte %d", at)
		}
	}
}

func TestLaterAdditionsArePassedOver(t *testing.T) {
	extra := object{"new": list{1.5, "x", []byte("y"), nil}}
	records, err := decode(packAfterFunc(
		list{"novel", extra},
		list{"phase", object{"name": "call", "novel": extra}, extra},
		list{2, list{0, false, 1, 5, 0, extra}, 7, 0, list{"x", list{"1", "int", "", "", nil, extra}}, 4, nil, nil, list{}, list{0}, extra},
		list{"end", object{"complete": true}},
	))
	require.NoError(t, err)
	assert.Equal(t, []trace.Record{
		&trace.Phase{Name: "call"},
		&trace.Event{
			Kind: trace.Line, Func: records[0].(*trace.Func), Thread: 1, Frame: 5, Line: 7,
			Locals: []trace.Local{{Name: "x", Value: trace.Value{Repr: "1", Type: "int"}}}, Deleted: []string{"x"},
		},
		&trace.End{Complete: true},
	}, records[1:])
}

func TestOpenNamesThePath(t *testing.T) {
	for path, says := range map[string]string{"missing.flux": "no such file", "testdata": "is a directory", "wire.go": "not a fluxtrace trace"} {
		_, err := trace.Open(path)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, says)
	}
}

// FuzzReader takes each input both as a file and as what a file holds, which gets it past the checksum.
func FuzzReader(f *testing.F) {
	stored, err := os.ReadFile(storedTrace)
	require.NoError(f, err)
	unzip, err := zstd.NewReader(bytes.NewReader(stored), zstd.WithDecoderConcurrency(1))
	require.NoError(f, err)
	plain, err := io.ReadAll(unzip)
	require.NoError(f, err)
	f.Add(stored)
	f.Add(plain)
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, data := range [][]byte{input, zipper.EncodeAll(input, nil)} {
			records, err := decode(data)
			if err == nil {
				require.IsType(t, &trace.End{}, records[len(records)-1])
				continue
			}
			named := errors.Is(err, trace.ErrForeign) || errors.Is(err, trace.ErrNewer) ||
				errors.Is(err, trace.ErrCut) || errors.Is(err, trace.ErrCorrupt)
			require.True(t, named, fmt.Sprint(err))
		}
	})
}
