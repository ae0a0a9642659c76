package workspace

import (
	"regexp"
	"strings"
)

// block is a class, a function, or an assignment outside functions, as indentation shows it. Asking a
// model needs no interpreter, and a block only chooses what to show: no answer depends on it.
type block struct {
	name               string
	defines            bool // it is a class or a function
	first, header, end int  // indexes of its first decorator, its own first line, and the line after it
	indent             int
	parent             *block
}

var (
	definition  = regexp.MustCompile(`^(?:async\s+def|def|class)\s+([\pL_][\pL\pN_]*)`)
	assignment  = regexp.MustCompile(`^([\pL_][\pL\pN_]*)\s*(?::[^=]+)?=[^=]`)
	tripleQuote = regexp.MustCompile(`"""|'''`)
)

func blocks(lines []string) (all []*block) {
	var open *block
	quote, decorator, lastCode := "", -1, 0
	for i, line := range lines {
		code := strings.TrimLeft(line, " \t")
		if quote == "" && (code == "" || code[0] == '#') {
			continue
		}
		if indent := len(line) - len(code); quote == "" && !strings.ContainsAny(code[:1], ")]}") {
			for ; open != nil && indent <= open.indent; open = open.parent {
				open.end = lastCode + 1
			}
			next := &block{first: i, header: i, indent: indent, parent: open}
			if match := definition.FindStringSubmatch(code); match != nil {
				next.name, next.defines = match[1], true
				if decorator >= 0 {
					next.first, decorator = decorator, -1
				}
			} else if code[0] == '@' && decorator < 0 {
				decorator = i
			} else if match := assignment.FindStringSubmatch(code); match != nil && decorator < 0 && open.holdsNames(lines) {
				next.name = match[1]
			}
			if next.name != "" {
				all, open = append(all, next), next
			}
		}
		quote, lastCode = openQuote(quote, code), i
	}
	for ; open != nil; open = open.parent {
		open.end = lastCode + 1
	}
	return all
}

// holdsNames says whether b is a module (nil) or a class.
func (b *block) holdsNames(lines []string) bool {
	return b == nil || b.defines && strings.HasPrefix(lines[b.header][b.indent:], "class")
}

// openQuote is the triple quote that is open after a line, given the one open before it.
func openQuote(quote, line string) string {
	for _, found := range tripleQuote.FindAllString(line, -1) {
		switch quote {
		case "":
			quote = found
		case found:
			quote = ""
		}
	}
	return quote
}

func (b *block) qualname() string {
	if b.parent == nil {
		return b.name
	}
	return b.parent.qualname() + "." + b.name
}
