package trace

import (
	"bytes"

	"github.com/vmihailenco/msgpack/v5"
)

// samePlace stands for a function's index in an event whose place is the previous event's.
const samePlace = -1

// encoder turns records into msgpack in a buffer. Events are encoded by hand, as there are
// millions. Writing to a buffer cannot fail, so the primitives' errors are dropped.
type encoder struct {
	buffer bytes.Buffer
	pack   *msgpack.Encoder
	names  map[string]int
}

func newEncoder() *encoder {
	e := &encoder{names: map[string]int{}}
	e.pack = msgpack.NewEncoder(&e.buffer)
	e.pack.UseCompactInts(true)
	e.pack.SetOmitEmpty(true)
	return e
}

func (e *encoder) array(length int)    { _ = e.pack.EncodeArrayLen(length) }
func (e *encoder) integer(number int)  { _ = e.pack.EncodeInt(int64(number)) }
func (e *encoder) boolean(truth bool)  { _ = e.pack.EncodeBool(truth) }
func (e *encoder) text(content string) { _ = e.pack.EncodeString(content) }
func (e *encoder) null()               { _ = e.pack.EncodeNil() }

// name spells a name out the first time, and gives its index from then on.
func (e *encoder) name(name string) {
	if index, ok := e.names[name]; ok {
		e.integer(index)
		return
	}
	if isTabled(name, len(e.names)) {
		e.names[name] = len(e.names)
	}
	e.text(name)
}

func (e *encoder) tagged(tag string, body any) error {
	e.array(2)
	e.text(tag)
	return e.pack.Encode(body)
}

func (e *encoder) event(event *Event, fn int) {
	last := lastField(event)
	e.array(last + 1)
	e.integer(int(event.Kind))
	e.place(event, fn)
	e.integer(event.Line)
	e.integer(event.Offset)
	for field := fieldLocals; field <= last; field++ {
		switch field {
		case fieldLocals:
			e.array(2 * len(event.Locals))
			for i := range event.Locals {
				e.name(event.Locals[i].Name)
				e.value(&event.Locals[i].Value)
			}
		case fieldFlags:
			e.integer(flagsOf(event))
		case fieldValue:
			e.value(event.Value)
		case fieldException:
			e.exception(event.Exception)
		case fieldReadings:
			e.array(len(event.Readings))
			for i := range event.Readings {
				e.reading(&event.Readings[i])
			}
		case fieldDeleted:
			e.array(len(event.Deleted))
			for _, name := range event.Deleted {
				e.name(name)
			}
		}
	}
}

func lastField(event *Event) int {
	switch {
	case len(event.Deleted) > 0:
		return fieldDeleted
	case len(event.Readings) > 0:
		return fieldReadings
	case event.Exception != nil:
		return fieldException
	case event.Value != nil:
		return fieldValue
	case flagsOf(event) != 0:
		return fieldFlags
	case len(event.Locals) > 0:
		return fieldLocals
	}
	return fieldOffset
}

func flagsOf(event *Event) (flags int) {
	if event.Direct {
		flags |= flagDirect
	}
	if event.Raised {
		flags |= flagRaised
	}
	return flags
}

func (e *encoder) place(event *Event, fn int) {
	if fn == samePlace {
		e.null()
		return
	}
	e.array(5)
	e.integer(fn)
	e.boolean(event.Test != nil)
	e.integer(event.Thread)
	e.integer(event.Frame)
	e.integer(event.Parent)
}

func (e *encoder) value(value *Value) {
	if value == nil {
		e.null()
		return
	}
	plain := value.Inexact == "" && value.Number == "" && !value.HasLen
	if plain {
		e.array(2)
	} else {
		e.array(5)
	}
	e.text(value.Repr)
	e.name(value.Type)
	if plain {
		return
	}
	e.text(string(value.Inexact))
	e.text(value.Number)
	if value.HasLen {
		e.integer(value.Length)
	} else {
		e.null()
	}
}

func (e *encoder) reading(reading *Reading) {
	e.array(3)
	e.integer(reading.Probe)
	e.integer(int(reading.Status))
	e.value(&reading.Value)
}

func (e *encoder) exception(exception *Exception) {
	if exception == nil {
		e.null()
		return
	}
	e.array(5)
	e.integer(exception.ID)
	e.name(exception.Type)
	e.boolean(exception.Origin)
	e.value(exception.Message)
	e.value(exception.Repr)
}
