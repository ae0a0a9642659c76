package score

import (
	"encoding/json"
	"math"
	"math/bits"
)

// partialCredit says how near an answer is, from 0 to 1.
func partialCredit(gold, got any, key string) float64 {
	if compareStrictly(gold, got, key) == nil {
		return 1
	}
	switch gold := gold.(type) {
	case object:
		fields, _ := asObject(got)
		sum, size := 0.0, len(fields)
		for _, key := range sortedKeys(gold) {
			if field, ok := fields[key]; ok {
				sum += partialCredit(gold[key], field, key)
			} else {
				size++
			}
		}
		return sum / float64(max(size, 1))
	case list:
		items, _ := asList(got)
		want, have := identify(gold, items, key)
		shared := commonSubsequence
		if setKeys()[key] {
			shared = commonItems
		}
		return 2 * float64(shared(want, have)) / float64(max(len(want)+len(have), 1))
	case json.Number:
		if number, ok := asNumber(got); ok {
			// The comparison also sets aside the NaN that two infinities give.
			if off := math.Abs(float(gold)-float(number)) / max(math.Abs(float(gold)), 1); off < 1 {
				return 1 - off
			}
		}
	}
	return 0
}

func commonItems(a, b []int) (shared int) {
	inB := counts(b)
	for item, inA := range counts(a) {
		shared += min(inA, inB[item])
	}
	return shared
}

// commonSubsequence is the length of the longest one, found 64 items of a at a time by the
// bit-vector method. The items of a are at least 0 and below len(a).
func commonSubsequence(a, b []int) (length int) {
	places, carries := make([]uint64, len(a)), make([]uint64, len(b))
	for start := 0; start < len(a); start += 64 {
		block := a[start:min(start+64, len(a))]
		for i, item := range block {
			places[item] |= 1 << i
		}
		row := ^uint64(0)
		for j, item := range b {
			var match, sum uint64
			if item >= 0 {
				match = places[item]
			}
			sum, carries[j] = bits.Add64(row, row&match, carries[j])
			row = sum | row&^match
		}
		length += bits.OnesCount64(^row)
		for _, item := range block {
			places[item] = 0
		}
	}
	return length
}
