package questions

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPoolGivesItemsInOrderOfEntryHoweverInvocationsInterleave(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var got []int
		p := pool[int]{emit: func(item int) { got = append(got, item) }, limit: random.IntN(2) * random.IntN(20)}
		var shares []*share[int]
		var given [][]int
		var open []int
		for item := 0; item < 100 || len(open) > 0; item++ {
			action, at := random.IntN(5), random.IntN(max(len(open), 1))
			switch {
			case item < 100 && (action == 0 || len(open) == 0):
				open, shares, given = append(open, len(shares)), append(shares, p.open()), append(given, nil)
			case action == 1:
				shares[open[at]].close()
				open = slices.Delete(open, at, at+1)
			default:
				shares[open[at]].add(item)
				given[open[at]] = append(given[open[at]], item)
			}
		}
		want := slices.Concat(given...)
		if p.limit > 0 {
			want, got = want[:min(len(want), p.limit)], got[:min(len(got), p.limit)]
		}
		require.Equal(t, want, got, "seed %d", seed)
	}
}
