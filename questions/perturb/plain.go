package perturb

import (
	"bytes"
	"path"
	"regexp"

	"github.com/fluxtrace/fluxtrace/collector"
)

// packageName matches a replica's package wherever it stands, and a module's name up to its last part, if the
// module is a replica's or a test's.
var packageName = regexp.MustCompile(`v[0-9a-f]{12}(\.(\w+\.)*)?|\b(\w+\.)*(tests?|test_\w+|conftest)\.(\w+\.)*`)

// plain returns an answer without what copying changes: the folders of its tests, and their package.
func plain(answer []byte, tests []string) string {
	for _, file := range collector.FilesOf(tests) {
		answer = bytes.ReplaceAll(answer, []byte(file+"::"), []byte(path.Base(file)+"::"))
	}
	return string(packageName.ReplaceAll(answer, nil))
}
