package inputs

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

// NumberOf returns the value of a literal int or float, with its sign.
func NumberOf(n *source.Node) (value float64, ok bool) {
	if n.Attr("op") == "USub" {
		value, ok = NumberOf(n.Child("operand"))
		return -value, ok
	}
	if kind := n.Attr("kind"); kind != "int" && kind != "float" {
		return 0, false
	}
	value, err := strconv.ParseFloat(n.Attr("value"), 64)
	return value, err == nil
}

func isNumber(n *source.Node) bool {
	_, ok := NumberOf(n)
	return ok
}

const largestExact = 1 << 50

func (e *editor) number(site *Site) string {
	old, _ := NumberOf(site.Node)
	digits := strings.TrimLeft(site.Module.Source(site.Node), "-")
	isFloat := site.Node.Attr("kind")+site.Node.Child("operand").Attr("kind") == "float"
	if !isFloat && math.Abs(old) > largestExact {
		return site.Module.Source(site.Node)[:len(site.Module.Source(site.Node))-1] + strconv.Itoa(e.rng.IntN(2))
	}
	unit := 1.0
	if isFloat && old != 0 {
		unit = math.Pow(10, math.Floor(math.Log10(math.Abs(old)))) / 2
	}
	value := e.nextTo(old, unit)
	var text string
	switch {
	case isFloat:
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 6, 64), 64)
		if text = strconv.FormatFloat(value, 'g', -1, 64); !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
	case strings.HasPrefix(strings.ToLower(digits), "0x"):
		text = fmt.Sprintf("%#x", int64(value))
	default:
		text = strconv.FormatInt(int64(value), 10)
	}
	if math.IsInf(value, 0) {
		return ""
	}
	if value < 0 && site.Node.Parent.Is("BinOp", "Attribute", "UnaryOp") {
		return "(" + text + ")"
	}
	return text
}

// nextTo returns a number near old, a multiple of it, or one at the edge of a traced comparison.
func (e *editor) nextTo(old, unit float64) float64 {
	step := unit * float64(1+e.rng.IntN(3))
	larger := []float64{old + step, old + step, old + 2*step + unit, old * 2, old*2 + unit, old + math.Round(old/2/unit)*unit + unit}
	// A bound far beyond the input is more likely a count of steps than a branch to reach.
	bounds := slices.DeleteFunc(slices.Clone(e.hints.Numbers), func(bound float64) bool { return math.Abs(bound) > 100*(math.Abs(old)+10) })
	switch roll := e.rng.IntN(10); {
	case roll < 3 && len(bounds) > 0:
		return pick(e.rng, bounds) + min(unit, 1)*float64(e.rng.IntN(3)-1)
	case roll < 6 && e.lean == Any || e.lean == Grow:
		return pick(e.rng, larger)
	}
	return pick(e.rng, []float64{old - unit, old - unit, old - step, math.Trunc(old/2/unit) * unit, -old, 0, old * 3})
}

func (e *editor) seed(*Site) string { return strconv.Itoa(1 + e.rng.IntN(9999)) }

func (e *editor) flag(site *Site) string {
	if site.Node.Attr("value") == "True" {
		return "False"
	}
	return "True"
}

// formula changes a value whose type is not written down, in ways that only numbers and their like allow.
func (e *editor) formula(site *Site) string {
	text, small := site.Module.Source(site.Node), 1+e.rng.IntN(3)
	operand := text
	if site.Node.Is("BinOp") {
		operand = "(" + text + ")"
	}
	forms := []string{fmt.Sprintf("%s + %d", text, small), fmt.Sprintf("%s - %d", text, small), fmt.Sprintf("2*%s + 1", operand), operand + "**2", "-" + operand}
	if !slices.Contains([]string{"", "Add", "Sub", "Mult", "Div", "Pow"}, site.Node.Attr("op")) {
		forms = forms[2:]
	}
	if site.Node.Parent.Is("BinOp") {
		return "(" + pick(e.rng, forms) + ")"
	}
	return pick(e.rng, forms)
}

// collection makes a display longer, shorter, or of another order.
func (e *editor) collection(site *Site) string {
	m, n := site.Module, site.Node
	nodes := slices.Concat(n.List("elts"), n.List("keys"))
	var items []string
	for i := range nodes {
		if nodes[i].Type == "" {
			return "" // **mapping
		}
		items = append(items, e.item(m, n, i, false))
	}
	a, b := e.rng.IntN(len(items)), e.rng.IntN(len(items))
	// A tuple of unlike things is mostly a record, with a fixed shape.
	if n.Is("Tuple") && !e.LastResort && slices.ContainsFunc(nodes, func(item *source.Node) bool {
		return item.Type != nodes[0].Type || item.Attr("kind") != nodes[0].Attr("kind")
	}) {
		return ""
	}
	switch roll := e.rng.IntN(10); {
	case e.lean == Shrink && len(items) > 3 && roll < 5:
		items = items[a:min(a+1+roll/2, len(items))]
	case e.lean == Shrink && (len(items) > 1 || n.Is("List", "Dict")):
		if items = slices.Delete(items, min(a, b), max(a, b)+1); len(items) == 0 && !n.Is("List", "Dict") {
			return ""
		}
	case roll < 4 || e.lean == Grow && roll < 8 || len(items) == 1:
		for range 1 + e.rng.IntN(pick(e.rng, []int{3, 3, 3, 9})) {
			item := e.item(m, n, e.rng.IntN(len(nodes)), true)
			if donors := e.donors.of(m, n); len(donors) > 0 && e.rng.IntN(3) > 0 {
				if donor := pick(e.rng, donors); donor.Type == n.Type && len(donor.Children) > 0 && !replica.Has(donor, "") {
					item = e.item(m, donor, e.rng.IntN(len(donor.List("elts"))+len(donor.List("keys"))), false)
				}
			}
			key, _, _ := strings.Cut(item, ": ")
			if !n.Is("Dict", "Set") || !slices.ContainsFunc(items, func(other string) bool { return strings.HasPrefix(other+": ", key+": ") }) {
				items = slices.Insert(items, pick(e.rng, []int{0, len(items), e.rng.IntN(len(items))}), item)
			}
		}
	case roll < 5 || e.lean == Grow && roll < 9:
		slices.Reverse(items)
	case roll < 8 || e.lean == Grow:
		items[a], items[b] = items[b], items[a]
	default:
		items = slices.Delete(items, a, a+1)
	}
	brackets := map[string]string{"List": "[]", "Tuple": "()", "Set": "{}", "Dict": "{}"}[n.Type]
	if indent, first := m.Indent(nodes[0]); first && nodes[0].Line > n.Line && len(items) > 0 {
		outer, _ := m.Indent(n)
		return brackets[:1] + "\n" + indent + strings.Join(items, ",\n"+indent) + ",\n" + outer + brackets[1:]
	}
	if n.Is("Tuple") && len(items) == 1 {
		items[0] += ","
	}
	return brackets[:1] + strings.Join(items, ", ") + brackets[1:]
}

// item returns the text of a display's item, as it is or varied.
func (e *editor) item(m *replica.Module, display *source.Node, i int, vary bool) string {
	text := m.Source
	if vary {
		text = func(n *source.Node) string { return e.varied(m, n) }
	}
	if display.Is("Dict") {
		return text(display.List("keys")[i]) + ": " + text(display.List("values")[i])
	}
	return text(display.List("elts")[i])
}

// varied returns a node's text with one of the literals in it edited.
func (e *editor) varied(m *replica.Module, n *source.Node) string {
	var inside []*Site
	for _, site := range e.Sites {
		if site.Module == m && n.Contains(site.Node.Span) && site.Node.Is("Constant", "UnaryOp") {
			inside = append(inside, site)
		}
	}
	start, end := m.Range(n)
	if site := Pick(e.rng, inside); site != nil {
		if patch, ok := e.Edit(e.rng, site, e.lean); ok {
			return m.Text[start:patch.Start] + patch.Text + m.Text[patch.End:end]
		}
	}
	return m.Text[start:end]
}
