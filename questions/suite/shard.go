package suite

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Shard is part Index, from 0, of a job cut in Count. The zero Shard is the whole job.
// A *Shard is the value of a --shard flag.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Whole reports whether the shard is all of its job.
func (s Shard) Whole() bool { return s.Count <= 1 }

// Has reports whether the i-th item, from 0, is this shard's, when items are dealt out in turn.
func (s Shard) Has(i int) bool { return s.Whole() || i%s.Count == s.Index }

// Range returns this shard's part of n items that are cut into runs of neighbours.
func (s Shard) Range(n int) (from, to int) {
	if s.Whole() {
		return 0, n
	}
	return n * s.Index / s.Count, n * (s.Index + 1) / s.Count
}

// Take returns the items that the shard has.
func Take[T any](s Shard, items []T) []T {
	var taken []T
	for i, item := range items {
		if s.Has(i) {
			taken = append(taken, item)
		}
	}
	return taken
}

func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type names the flag's value in help.
func (s *Shard) Type() string { return "I/N" }

const maxShards = 100_000

// Set reads "I/N".
func (s *Shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(strings.TrimSpace(left))
	count, errCount := strconv.Atoi(strings.TrimSpace(right))
	switch {
	case errIndex != nil || errCount != nil || count < 1:
		return errors.New("use I/N, such as 0/4")
	case count > maxShards:
		return fmt.Errorf("use at most %d shards", maxShards)
	case index < 0 || index >= count:
		return fmt.Errorf("shards count from 0: use 0/%d to %d/%[1]d", count, count-1)
	case count == 1:
		*s = Shard{}
	default:
		*s = Shard{Index: index, Count: count}
	}
	return nil
}
