package trace

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// decoder reads msgpack within the limits of a trace. It keeps its first error, and from then on
// reads nothing and returns zero values.
type decoder struct {
	in           *bufio.Reader
	pack         *msgpack.Decoder
	names        []string
	bytes, items int // taken by the current record
	err          error
}

func newDecoder(r io.Reader) *decoder {
	in := bufio.NewReaderSize(r, 64<<10)
	return &decoder{in: in, pack: msgpack.NewDecoder(in)}
}

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

func (d *decoder) peek() byte {
	code, taken := d.short(0, 0xff)
	if taken {
		_ = d.in.UnreadByte() // cannot fail after a read
	}
	return byte(code)
}

// short takes the next code if it is from first to last, and returns its place in that range. Most of
// an event is such codes, which hold their own number, and the library is slow to reach them.
func (d *decoder) short(first, last byte) (number int, taken bool) {
	if d.err != nil {
		return 0, false
	}
	code, err := d.in.ReadByte()
	switch {
	case err != nil:
		d.err = err
	case first <= code && code <= last:
		return int(code - first), true
	default:
		_ = d.in.UnreadByte() // cannot fail after a read
	}
	return 0, false
}

// null takes a nil if one comes next. It is true after an error too.
func (d *decoder) null() bool {
	_, taken := d.short(msgpcode.Nil, msgpcode.Nil)
	return taken || d.err != nil
}

func (d *decoder) integer() int {
	number, taken := d.short(0, msgpcode.PosFixedNumHigh)
	if !taken && d.err == nil {
		number, d.err = d.pack.DecodeInt()
	}
	return number
}

// index reads a number below size, and is 0 after an error.
func (d *decoder) index(what string, size int) int {
	index := d.integer()
	if index < 0 || index >= size {
		d.failf("there is no %s %d", what, index)
	}
	if d.err != nil {
		return 0
	}
	return index
}

func (d *decoder) boolean() (truth bool) {
	if d.err == nil {
		truth, d.err = d.pack.DecodeBool()
	}
	return truth
}

// array starts an array of at least so many elements, and returns its length.
func (d *decoder) array(least int) int {
	length, taken := d.short(msgpcode.FixedArrayLow, msgpcode.FixedArrayHigh)
	if !taken && d.err == nil {
		length, d.err = d.pack.DecodeArrayLen()
	}
	if length < least {
		d.failf("an array has too few elements")
	}
	return d.takeItems(length)
}

func (d *decoder) takeItems(count int) int {
	if d.items += count; d.items > MaxRecordItems {
		d.failf("a record is over the limit of %d elements", MaxRecordItems)
	}
	if d.err != nil {
		return 0
	}
	return count
}

// data reads a string or binary data. The result lasts until the next read.
func (d *decoder) data() []byte {
	length, taken := d.short(msgpcode.FixedStrLow, msgpcode.FixedStrHigh)
	if !taken && d.err == nil {
		length, d.err = d.pack.DecodeBytesLen()
	}
	if length <= 0 {
		return nil
	}
	if d.bytes += length; d.bytes > MaxRecordBytes {
		d.failf("a record is over the limit of %d MiB", MaxRecordBytes>>20)
	}
	if d.err != nil {
		return nil
	}
	var data []byte
	if length > d.in.Size() {
		data = make([]byte, length)
		_, d.err = io.ReadFull(d.in, data)
	} else if data, d.err = d.in.Peek(length); d.err == nil {
		_, d.err = d.in.Discard(length)
	}
	return data
}

func (d *decoder) text() string { return string(d.data()) }

func (d *decoder) name() string {
	if msgpcode.IsString(d.peek()) {
		name := d.text()
		if isTabled(name, len(d.names)) {
			d.names = append(d.names, name)
		}
		return name
	}
	if index := d.index("name", len(d.names)); d.err == nil {
		return d.names[index]
	}
	return ""
}

// skip passes over elements that a later release added.
func (d *decoder) skip(count int) {
	if count > 0 {
		d.copyTo(msgpack.NewEncoder(io.Discard), count, 0)
	}
}

// body decodes a map into a struct. The library's own decoder trusts lengths and recurses without
// bound, so it is only given a copy that is known to be within the limits.
func (d *decoder) body(target any) {
	var checked bytes.Buffer
	d.copyTo(msgpack.NewEncoder(&checked), 1, 0)
	if d.err == nil {
		d.err = msgpack.Unmarshal(checked.Bytes(), target)
	}
}

// copyTo copies count objects to an encoder that cannot fail.
func (d *decoder) copyTo(out *msgpack.Encoder, count, depth int) {
	if depth > maxDepth {
		d.failf("a record is nested over %d deep", maxDepth)
	}
	for range count {
		switch code := d.peek(); {
		case d.err != nil:
			return
		case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
			length := d.array(0)
			_ = out.EncodeArrayLen(length)
			d.copyTo(out, length, depth+1)
		case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
			var length int
			length, d.err = d.pack.DecodeMapLen()
			_ = out.EncodeMapLen(length)
			d.copyTo(out, d.takeItems(2*length), depth+1)
		case msgpcode.IsString(code) || msgpcode.IsBin(code):
			_ = out.EncodeString(d.text())
		case msgpcode.IsExt(code):
			d.failf("a record holds a msgpack extension")
		default:
			var scalar msgpack.RawMessage
			scalar, d.err = d.pack.DecodeRaw()
			_ = scalar.EncodeMsgpack(out)
		}
	}
}

// eventFields reads what follows an event's place, in an array of this length.
func (d *decoder) eventFields(event *Event, length int) {
	event.Line = d.integer()
	event.Offset = d.integer()
	for field := fieldLocals; field < min(length, fieldDeleted+1); field++ {
		switch field {
		case fieldLocals:
			event.Locals = d.locals()
		case fieldFlags:
			flags := d.integer()
			event.Direct, event.Raised = flags&flagDirect != 0, flags&flagRaised != 0
		case fieldValue:
			event.Value = d.optionalValue()
		case fieldException:
			event.Exception = d.exception()
		case fieldReadings:
			event.Readings = d.readings(len(event.Func.Capture.Probes))
		case fieldDeleted:
			for range d.array(0) {
				event.Deleted = append(event.Deleted, d.name())
			}
		}
	}
	d.skip(length - fieldDeleted - 1)
}

func (d *decoder) locals() []Local {
	length := d.array(0)
	if length%2 != 0 {
		d.failf("a local has no value")
	}
	if length == 0 {
		return nil
	}
	locals := make([]Local, length/2)
	for i := range locals {
		locals[i].Name = d.name()
		d.value(&locals[i].Value)
	}
	return locals
}

func (d *decoder) readings(probes int) []Reading {
	count := d.array(0)
	if count == 0 {
		return nil
	}
	readings := make([]Reading, count)
	for i := range readings {
		length := d.array(3)
		readings[i].Probe = d.index("probe", probes)
		readings[i].Status = Status(d.index("status", int(Threw)+1))
		d.value(&readings[i].Value)
		d.skip(length - 3)
	}
	return readings
}

func (d *decoder) value(value *Value) {
	length := d.array(2)
	value.Repr = d.text()
	value.Type = d.name()
	if length > 2 {
		value.Inexact = Flaw(d.text())
	}
	if length > 3 {
		value.Number = value.Repr // which it mostly is, and then takes no memory
		if number := d.data(); string(number) != value.Repr {
			value.Number = string(number)
		}
	}
	if length > 4 && !d.null() {
		value.Length, value.HasLen = d.integer(), true
	}
	d.skip(length - 5)
}

func (d *decoder) optionalValue() *Value {
	if d.null() {
		return nil
	}
	value := new(Value)
	d.value(value)
	return value
}

func (d *decoder) exception() *Exception {
	if d.null() {
		return nil
	}
	length := d.array(5)
	exception := &Exception{
		ID: d.integer(), Type: d.name(), Origin: d.boolean(), Message: d.optionalValue(), Repr: d.optionalValue(),
	}
	d.skip(length - 5)
	return exception
}
