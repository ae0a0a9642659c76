package view

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// textBlock is how much text a browser unpacks in order to show one value.
const textBlock = 1 << 20

// nameTable numbers the names of variables, types and flaws. Number 0 is "".
type nameTable struct {
	list    []string
	numbers map[string]int32
}

func newNameTable() *nameTable {
	return &nameTable{list: []string{""}, numbers: map[string]int32{"": 0}}
}

func (t *nameTable) number(name string) int32 {
	number, known := t.numbers[name]
	if !known {
		number = int32(len(t.list))
		t.list, t.numbers[name] = append(t.list, name), number
	}
	return number
}

// valueTable numbers distinct values from 0. Their text goes to the page as it comes, and is not kept.
type valueTable struct {
	page    *page
	names   *nameTable
	numbers map[[16]byte]int32
	key     []byte

	text        []byte
	textBytes   int
	blockStarts []int // the first value of each block of text

	size, kind, flaw, length []int32 // size is in UTF-16 units, by which JavaScript cuts strings
	number                   []float64
}

func (t *valueTable) add(value trace.Value) int32 {
	kind, flaw, length := t.names.number(value.Type), t.names.number(string(value.Inexact)), int32(-1)
	if value.HasLen {
		length = int32(min(value.Length, math.MaxInt32))
	}
	t.key = t.key[:0]
	for _, n := range []int32{kind, flaw, length} {
		t.key = append(strconv.AppendInt(t.key, int64(n), 10), ' ')
	}
	t.key = append(append(append(t.key, value.Number...), ' '), value.Repr...)
	sum := sha256.Sum256(t.key)
	key := [16]byte(sum[:])
	if known, ok := t.numbers[key]; ok {
		return known
	}

	id := len(t.size)
	t.numbers[key] = int32(id)
	if len(t.text) >= textBlock || id == 0 {
		t.flush()
		t.blockStarts = append(t.blockStarts, id)
	}
	repr, size := strings.ToValidUTF8(value.Repr, "\uFFFD"), 0
	for _, char := range repr {
		size += utf16.RuneLen(char)
	}
	number := math.NaN()
	if value.Number != "" {
		if parsed, err := strconv.ParseFloat(value.Number, 64); err == nil { // A huge integer cannot be plotted.
			number = parsed
		}
	}
	t.text, t.textBytes = append(t.text, repr...), t.textBytes+len(repr)
	t.size, t.kind, t.flaw = append(t.size, int32(size)), append(t.kind, kind), append(t.flaw, flaw)
	t.length, t.number = append(t.length, length), append(t.number, number)
	return int32(id)
}

func (t *valueTable) flush() {
	if len(t.blockStarts) == 0 {
		return
	}
	t.page.block(fmt.Sprint("text", len(t.blockStarts)-1), func(w io.Writer) error {
		_, err := w.Write(t.text)
		return err
	})
	t.text = t.text[:0]
}

func (t *valueTable) finish() {
	t.flush()
	t.page.numbers("value-size", t.size)
	t.page.numbers("value-type", t.kind)
	t.page.numbers("value-flaw", t.flaw)
	t.page.numbers("value-length", t.length)
	t.page.numbers("value-number", t.number)
}
