package perturb

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheNameOfACopyIsNoOtherAnswer(t *testing.T) {
	in := func(name, answer string) string {
		return plain([]byte(strings.ReplaceAll(answer, "PKG", name)), []string{name + "/tests/test_a.py::test_a"})
	}
	for _, answer := range []string{
		`["PKG/tests/test_a.py::test_Thing"]`,
		`{"kind":"<class 'PKG.tests.test_a.Thing'>"}`,
		`{"parts":"['PKG', 'tests', 'Thing']"}`,
		`{"key":"state____PKG___tests___Thing"}`,
		`{"text":"'in\nPKG.tests.Thing'"}`,
	} {
		assert.Equal(t, in(unedited, answer), in("v82cbb6b10699", answer), answer)
		assert.NotEqual(t, in(unedited, answer), in("v82cbb6b10699", strings.Replace(answer, "Thing", "Other", 1)), answer)
	}
	assert.Len(t, unedited, len("v82cbb6b10699"), "a loop over the name must run as often")
}
