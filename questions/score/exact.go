package score

import "encoding/json"

// Difference names the first place where two JSON values differ, or is "" if there is none. It forgives only
// the order of keys and the spelling of a number. The values are decoded with [json.Decoder.UseNumber].
func Difference(want, got any) string {
	if m := compareExactly(want, got, ""); m != nil {
		return m.String()
	}
	return ""
}

func compareExactly(want, got any, key string) *mismatch {
	switch want := want.(type) {
	case object:
		if fields, ok := got.(object); ok {
			return compareAllFields(want, fields, compareExactly)
		}
	case list:
		if items, ok := got.(list); ok {
			return compareItems(want, items, key, compareExactly)
		}
	case json.Number:
		if number, ok := got.(json.Number); ok && sameNumber(want, number) && sameNumber(number, want) {
			return nil
		}
	default:
		if want == got {
			return nil
		}
	}
	return unequal(want, got)
}
