package collector

import (
	"cmp"
	"hash/maphash"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// minSecret is the length from which a value given with --env is kept out of traces. Shorter ones,
// such as "1", cannot be told from the program's own text.
const minSecret = 6

// address matches Python's default repr, the addresses of 64-bit heaps, a mock's id, a thread's, and
// the descriptor of a file or a socket, which depends on what else the process has open.
var address = regexp.MustCompile(`at 0x[0-9a-fA-F]{4}|\b0x0*(?:[57][0-9a-f]{11}|(?:aaa|fff)[0-9a-f]{9})\b|id=\\?['"]\d{9}|(?:started|stopped|daemon) \d{9}|<_io\.\w+ name=\d|<[\w.]+(?: \w+)* fd=\d`)

// values reads the agent's values, and judges whether an answer may rest on them.
type values struct {
	places     []string // folders of this machine
	secrets    *strings.Replacer
	hasSecrets bool
}

func (p *Project) newValues() values {
	home, _ := os.UserHomeDir()
	v := values{secrets: p.redactor(), hasSecrets: len(p.envNames) > 0}
	for _, place := range slices.Concat(p.Python.Prefixes, []string{p.Root, p.cache, home, os.TempDir(), lookup(p.env, "TMPDIR")}) {
		resolved, _ := filepath.EvalSymlinks(place)
		if place == "/usr" || place == "/usr/local" { // shared with much that is not Python's
			place, resolved = place+"/lib/python", place+"/bin/python"
		}
		v.places = append(v.places, strings.TrimSuffix(place, "/"), resolved)
	}
	v.places = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(v.places))), func(place string) bool { return len(place) < 2 })
	return v
}

// redactor replaces the values given with --env, as they are and as a repr spells them, by their names.
func (p *Project) redactor() *strings.Replacer {
	names := slices.SortedFunc(slices.Values(p.envNames), func(a, b string) int {
		return cmp.Compare(len(lookup(p.env, b)), len(lookup(p.env, a)))
	})
	var pairs []string
	for _, name := range names {
		if value := lookup(p.env, name); len(value) >= minSecret {
			spelled := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(value)
			pairs = append(pairs, value, "$"+name, spelled, "$"+name, strings.ReplaceAll(spelled, "'", `\'`), "$"+name)
		}
	}
	return strings.NewReplacer(pairs...)
}

func (v *values) value(fields cursor, measured bool) trace.Value {
	value := trace.Value{Type: unescape(fields.next(fieldEnd)), Inexact: trace.Flaw(fields.next(fieldEnd))}
	number, length := fields.next(fieldEnd), fields.next(fieldEnd)
	value.Repr = string(fields)
	if number != sameAsText {
		value.Repr = unescape(value.Repr)
		value.Inexact = cmp.Or(value.Inexact, v.flaw(&value))
	} else {
		number = value.Repr
	}
	if v.hasSecrets {
		if redacted := v.secrets.Replace(value.Repr); redacted != value.Repr {
			return trace.Value{Type: value.Type, Repr: redacted, Inexact: trace.Secret}
		}
	}
	if measured {
		value.Number, value.HasLen = number, length != ""
		if value.HasLen {
			value.Length, _ = strconv.Atoi(length)
		}
	}
	return value
}

func (v *values) flaw(value *trace.Value) trace.Flaw {
	text := value.Repr
	switch {
	case !utf8.ValidString(text):
		value.Repr = strings.ToValidUTF8(text, "\uFFFD")
		return trace.Failed
	case strings.Contains(text, " at 0x7"), mayHoldAddress(text) && address.MatchString(text):
		return trace.Address
	case strings.IndexByte(text, '/') >= 0 && slices.ContainsFunc(v.places, func(place string) bool { return holdsPath(text, place) }):
		return trace.Path
	}
	return ""
}

// mayHoldAddress spares most values the regular expression.
func mayHoldAddress(text string) bool {
	return slices.ContainsFunc([]string{"0x", "d=", "Thread(", "<_io."}, func(part string) bool { return strings.Contains(text, part) })
}

// holdsPath says whether text has a path that starts with place, and not just a URL that has it inside.
func holdsPath(text, place string) bool {
	for from := 0; ; {
		at := strings.Index(text[from:], place)
		if at < 0 {
			return false
		}
		at += from
		from = at + len(place)
		starts := at == 0 || !isNamePart(text[at-1]) || at > 1 && text[at-2] == '\\' // after an escape such as \n
		if starts && (from == len(text) || !isNamePart(text[from]) || strings.HasSuffix(place, "python")) {
			return true
		}
	}
}

func isNamePart(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// valueDigest tells values apart without keeping their text.
type valueDigest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(value trace.Value) valueDigest {
	return valueDigest{maphash.String(digestSeeds[0], value.Repr), maphash.Comparable(digestSeeds[1], value)}
}
