package perturb

import (
	"fmt"
	"math"
	"slices"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Yield says how a set of questions fared.
type Yield struct {
	Originals   int `json:"originals"`
	WithVariant int `json:"with_variant"`
	Variants    int `json:"variants"`
	Harder      int `json:"harder"` // variants whose difficulty score is above their original's
	// MedianGain is the median of a variant's score less its original's.
	MedianGain float64 `json:"median_gain"`
}

// Summary is a benchmark of variants, set against its originals.
type Summary struct {
	suite.Summary
	Yield      Yield            `json:"yield"`
	ByRepo     map[string]Yield `json:"by_repo"`
	ByCategory map[string]Yield `json:"by_category"`
}

// Summarize compares what Run made with the questions that it was made from.
func Summarize(from, made *suite.Suite) Summary {
	first, end := made.Manifest.Job.Shard.Range(len(from.Records))
	originals, variants := from.Records[first:end], map[string][]questions.Record{}
	for _, record := range made.Records {
		variants[record.VariantOf] = append(variants[record.VariantOf], record)
	}
	by := func(key func(questions.Record) string) map[string]Yield {
		groups, yields := map[string][]questions.Record{}, map[string]Yield{}
		for _, record := range originals {
			groups[key(record)] = append(groups[key(record)], record)
		}
		for name, group := range groups {
			yields[name] = yieldOf(group, variants)
		}
		return yields
	}
	return Summary{
		Summary: made.Summary(), Yield: yieldOf(originals, variants),
		ByRepo:     by(func(r questions.Record) string { return r.Repo }),
		ByCategory: by(func(r questions.Record) string { return r.Category }),
	}
}

func yieldOf(originals []questions.Record, variants map[string][]questions.Record) Yield {
	y := Yield{Originals: len(originals)}
	var gains []int // in hundredths, as scores are
	for _, original := range originals {
		y.WithVariant += min(len(variants[original.ID]), 1)
		for _, variant := range variants[original.ID] {
			if y.Variants++; original.Difficulty != nil {
				gain := int(math.Round(100 * (variant.Difficulty.Score - original.Difficulty.Score)))
				if gains = append(gains, gain); gain > 0 {
					y.Harder++
				}
			}
		}
	}
	if slices.Sort(gains); len(gains) > 0 {
		y.MedianGain = float64(gains[(len(gains)-1)/2]+gains[len(gains)/2]) / 200
	}
	return y
}

func (y Yield) String() string {
	return fmt.Sprintf("%d of %d questions have a variant; %d of the %d variants are harder (median difficulty %+.2f)",
		y.WithVariant, y.Originals, y.Harder, y.Variants, y.MedianGain)
}
