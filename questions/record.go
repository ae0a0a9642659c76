package questions

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Record is a question with its gold answer. It holds no time, duration or machine path.
type Record struct {
	ID         string          `json:"id"`
	Category   string          `json:"category"`
	Spec       Spec            `json:"spec"`
	Tests      []string        `json:"tests"`
	Question   string          `json:"question"`
	Template   json.RawMessage `json:"template"`
	Answer     json.RawMessage `json:"answer"`
	Repo       string          `json:"repo"`
	Commit     string          `json:"commit,omitempty"`
	Python     string          `json:"python"`
	Difficulty *Difficulty     `json:"difficulty,omitempty"`
	VariantOf  string          `json:"variant_of,omitempty"`
	Edit       string          `json:"edit,omitempty"` // a variant's change to its tests, as a diff
}

// Difficulty is how hard a question is, from features measured in its trace.
type Difficulty struct {
	Level    string         `json:"level"` // "easy", "medium" or "hard"
	Score    float64        `json:"score"`
	Features map[string]int `json:"features"`
}

// Levels lists the levels of Difficulty, the easiest first.
var Levels = []string{"easy", "medium", "hard"}

// ID returns the id of a question: a hash of its repository's name, its resolved spec and its tests.
func ID(repo string, spec Spec, tests []string) string {
	sum := sha256.Sum256(marshal([]any{repo, spec, tests}))
	return hex.EncodeToString(sum[:8])
}

// Record returns an answered result as a record, with its provenance.
func (r Result) Record(repo, commit, python string) Record {
	return Record{
		ID: ID(repo, r.Spec, r.Tests), Category: r.Category, Spec: r.Spec, Tests: r.Tests,
		Question: r.Question, Template: r.Template, Answer: r.Answer,
		Repo: repo, Commit: commit, Python: python,
	}
}
