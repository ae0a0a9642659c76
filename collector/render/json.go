package render

import "github.com/fluxtrace/fluxtrace/collector/trace"

// This file has the pieces of JSON that the formats share. They are put together by hand, as
// encoding/json would set the pace of show.

// key starts an object's member. Its name needs no escapes.
func (p *page) key(name string) {
	p.comma()
	p.out = append(append(append(p.out, '"'), name...), '"', ':')
}

// comma goes before each element of an array or an object but the first.
func (p *page) comma() {
	if last := len(p.out) - 1; last < 0 || p.out[last] != '{' && p.out[last] != '[' {
		p.out = append(p.out, ',')
	}
}

func (p *page) quoted(text string) { p.out = appendJSON(p.out, text) }

func (p *page) textMember(name, text string) {
	p.key(name)
	p.quoted(text)
}

func (p *page) numberMember(name string, number int) {
	p.key(name)
	p.number(number)
}

func (p *page) trueMember(name string) {
	p.key(name)
	p.add("true")
}

// listMember leaves an empty list out.
func (p *page) listMember(name string, texts []string) {
	if len(texts) == 0 {
		return
	}
	p.key(name)
	p.add("[")
	for _, text := range texts {
		p.comma()
		p.quoted(text)
	}
	p.add("]")
}

func (p *page) testMember(test *trace.Test) {
	if p.key("test"); test == nil {
		p.add("null")
	} else {
		p.quoted(test.ID)
	}
}

func (p *page) placeMembers(event *trace.Event) {
	p.testMember(event.Test)
	p.numberMember("thread", event.Thread)
	p.numberMember("frame", event.Frame)
	if p.key("parent"); event.Parent == 0 {
		p.add("null")
	} else {
		p.number(event.Parent)
	}
	p.textMember("file", event.Func.File.Path)
	p.textMember("func", event.Func.Name)
}

// localsMember returns the names of the inexact locals.
func (p *page) localsMember(name string, locals []trace.Local) (inexact []string) {
	p.key(name)
	p.add("{")
	for i := range locals {
		local := &locals[i]
		p.comma()
		p.quoted(local.Name)
		p.add(":")
		p.quoted(local.Value.Repr)
		if local.Value.Inexact != "" {
			inexact = append(inexact, local.Name)
		}
	}
	p.add("}")
	return inexact
}

// changeMembers returns the names of the inexact locals.
func (p *page) changeMembers(name string, event *trace.Event) (inexact []string) {
	if len(event.Locals) > 0 {
		inexact = p.localsMember(name, event.Locals)
	}
	p.listMember("deleted", event.Deleted)
	return inexact
}

// resultMembers adds the value or the exception, and returns the keys of those that are inexact.
func (p *page) resultMembers(name string, event *trace.Event) (inexact []string) {
	if event.Value != nil && !event.Raised {
		p.textMember(name, event.Value.Repr)
		if event.Value.Inexact != "" {
			inexact = append(inexact, name)
		}
	}
	if event.Raised {
		p.trueMember("raised")
	}
	if exception := event.Exception; exception != nil && (event.Kind == trace.Raise || event.Raised) {
		p.key("exception")
		p.add("{")
		p.textMember("type", exception.Type)
		if exception.Message != nil {
			p.textMember("message", exception.Message.Repr)
			if exception.Message.Inexact != "" {
				inexact = append(inexact, "exception")
			}
		}
		p.add("}")
	}
	return inexact
}

// stateMembers adds the changes that one event saw, under a name, and the result of another or the same.
func (p *page) stateMembers(name string, changes, result *trace.Event) {
	inexact := p.changeMembers(name, changes)
	p.listMember("inexact", append(inexact, p.resultMembers("value", result)...))
}
