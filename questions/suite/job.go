package suite

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Job is what a command was asked to make. Equal jobs make equal folders, so an unfinished
// folder is resumed only by an equal job, and only shards of one job are joined.
type Job struct {
	Command string `json:"command"`
	// Settings holds all that the result depends on, inputs by their Digest, and no path of the machine.
	Settings map[string]string `json:"settings,omitempty"`
	Shard    Shard             `json:"shard,omitzero"`
}

// Canary returns a canary string that is the same for all shards and runs of the job.
func (j Job) Canary() string {
	hash := Digest("canary", j.Command, j.Settings) + Digest(j.Command, j.Settings)
	return "fluxtrace-canary-" + strings.Join([]string{hash[:8], hash[8:12], hash[12:16], hash[16:20], hash[20:]}, "-")
}

// difference says how another job differs from this one, shards aside. It is empty if it does not.
func (j Job) difference(other Job) string {
	if j.Command != other.Command {
		return fmt.Sprintf("made by %s, not %s", other.Command, j.Command)
	}
	all := map[string]string{}
	maps.Copy(all, j.Settings)
	maps.Copy(all, other.Settings)
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if j.Settings[name] != other.Settings[name] {
			differences = append(differences, fmt.Sprintf("%s is %q, not %q", name, other.Settings[name], j.Settings[name]))
		}
	}
	return strings.Join(differences, "; ")
}

// Digest returns 16 hex digits that stand for the values, which must be fit for JSON.
func Digest(values ...any) string {
	data, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	return hashOf(data)
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// Digest stands for the benchmark's questions, in the settings of a job that reads them.
func (s *Suite) Digest() string { return Digest(s.Records, s.Manifest.Files) }
