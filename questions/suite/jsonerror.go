package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// lineOf returns the line of data at which decoding failed.
func lineOf(err error, data []byte) int {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = wrong.Offset
	}
	return 1 + bytes.Count(data[:max(offset-1, 0)], []byte("\n")) // The offset is past the byte at fault.
}

// inJSONTerms words a value of the wrong type without Go's names.
func inJSONTerms(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	names := map[string]string{"string": "a string", "number": "a number", "bool": "a boolean", "array": "a list", "object": "an object"}
	found, where := cmp.Or(names[wrong.Value], "the "+wrong.Value), "there is"
	if wrong.Field != "" {
		where = fmt.Sprintf("%q has", wrong.Field)
	}
	return fmt.Errorf("%s %s where %s belongs", where, found, jsonName(wrong.Type))
}

func jsonName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return jsonName(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	}
	return "a whole number"
}
