package questions

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// number is a Python integer of any size, or a finite float.
type number struct {
	text  string  // as JSON
	float float64 // the nearest
}

// captureNumbers is the capture of a row that reads a number at the spec's point.
func captureNumbers(s *site) {
	captureAtPoint(s)
	s.numbers = true
}

// number returns the spec's variable as a number. It refuses any other value, and skips an unbound one.
func (q *question) number(at mark, reading trace.Reading) (number, bool) {
	if !q.usable(at, q.spec.Variable, reading) {
		return number{}, false
	}
	value := reading.Value
	if value.Number == "" || value.Inexact == trace.Secret {
		q.fail(Refuse(NotANumber, "`%s` is %.60s (%s) at %s, and %s needs integers or finite floats",
			q.spec.Variable, value.Repr, value.Type, at, q.row.Name))
		return number{}, false
	}
	float, _ := strconv.ParseFloat(value.Number, 64) // an integer out of range gives an infinity, which still orders
	return number{value.Number, float}, true
}

// compare orders numbers exactly, as Python does.
func (n number) compare(other number) int {
	if order := cmp.Compare(n.float, other.float); order != 0 || math.Abs(n.float) < 1<<53 {
		return order
	}
	return n.integer().Cmp(other.integer())
}

// integer returns a number that is too large to have a fraction.
func (n number) integer() *big.Int {
	if strings.ContainsAny(n.text, ".eE") {
		exact, _ := big.NewFloat(n.float).Int(nil)
		return exact
	}
	exact, _ := new(big.Int).SetString(n.text, 10)
	return exact
}
