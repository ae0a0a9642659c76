package score

import "fmt"

// checkShape compares a value with a template, whose leaves are the names of types.
func checkShape(shape, value any, path string) error {
	switch shape := shape.(type) {
	case object:
		fields, ok := asObject(value)
		if !ok {
			return fmt.Errorf("%s must be an object", path)
		}
		for _, key := range sortedKeys(shape) {
			field, ok := fields[key]
			if !ok {
				return fmt.Errorf("%s lacks the key %q", path, key)
			}
			if err := checkShape(shape[key], field, path+"."+key); err != nil {
				return err
			}
		}
		if extra, found := extraKey(shape, fields); found && path != "$" {
			return fmt.Errorf("%s must not have the key %q", path, extra)
		}
	case list:
		items, ok := asList(value)
		if !ok {
			return fmt.Errorf("%s must be a list", path)
		}
		for i := 0; i < len(items) && len(shape) == 1; i++ {
			if err := checkShape(shape[0], items[i], fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case string:
		if kind, ok := fitsType(shape, value); !ok {
			return fmt.Errorf("%s must be %s", path, kind)
		}
	}
	return nil
}

func fitsType(name string, value any) (kind string, ok bool) {
	switch name {
	case "int", "float", "number":
		_, ok = asNumber(value)
		return "a number", ok
	case "bool":
		_, ok = asBool(value)
		return "true or false", ok
	case "str":
		_, ok = asText(value)
		return "a string", ok
	}
	return "", true
}

func extraKey(want, fields object) (string, bool) {
	for _, key := range sortedKeys(fields) {
		if _, ok := want[key]; !ok {
			return key, true
		}
	}
	return "", false
}
