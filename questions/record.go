package questions

import "encoding/json"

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
