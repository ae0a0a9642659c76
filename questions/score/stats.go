package score

import "math"

const z95 = 1.959963984540054

// Interval is a 95% confidence interval: its lower and its upper end.
type Interval [2]float64

// wilson is the Wilson score interval of a proportion p seen in n questions.
func wilson(p float64, n int) Interval {
	if n == 0 {
		return Interval{0, 1}
	}
	k := z95 * z95 / float64(n)
	centre := (p + k/2) / (1 + k)
	half := math.Sqrt(k*p*(1-p)+k*k/4) / (1 + k)
	// Rounding must not leave 0 or 1 outside its own interval.
	return Interval{min(p, max(0, centre-half)), max(p, min(1, centre+half))}
}

// Comparison sets two accuracies on the same questions against each other.
type Comparison struct {
	A          string   `json:"a"`
	B          string   `json:"b"`
	Pairs      int      `json:"pairs"`
	AccuracyA  float64  `json:"accuracy_a"`
	AccuracyB  float64  `json:"accuracy_b"`
	BetterA    int      `json:"better_a"` // the pairs in which A did better
	BetterB    int      `json:"better_b"`
	Difference float64  `json:"difference"` // A minus B
	Interval   Interval `json:"interval"`   // Agresti and Min's, of the difference
	P          float64  `json:"p"`          // two-sided exact sign test: with one sample, McNemar's
}

// comparePairs compares the accuracies of the ids that both a and b have.
func comparePairs(nameA, nameB string, a, b map[string]float64) Comparison {
	c := Comparison{A: nameA, B: nameB}
	var sumA, sumB, squares float64
	for _, id := range sortedKeys(a) {
		if _, paired := b[id]; !paired {
			continue
		}
		c.Pairs++
		difference := a[id] - b[id]
		sumA, sumB, squares = sumA+a[id], sumB+b[id], squares+difference*difference
		if difference > 0 {
			c.BetterA++
		} else if difference < 0 {
			c.BetterB++
		}
	}
	n := float64(max(c.Pairs, 1))
	c.AccuracyA, c.AccuracyB, c.Difference = sumA/n, sumB/n, (sumA-sumB)/n
	// Half a pair is added to each of the four outcomes.
	mean := (sumA - sumB) / (n + 2)
	half := z95 * math.Sqrt(((squares+1)/(n+2)-mean*mean)/(n+2))
	c.Interval = Interval{max(-1, mean-half), min(1, mean+half)}
	c.P = signTest(c.BetterA, c.BetterB)
	return c
}

func signTest(wins, losses int) float64 {
	n, tail := wins+losses, 0.0
	logTerm := -float64(n) * math.Ln2
	for k := 0; k <= min(wins, losses); k++ {
		tail += math.Exp(logTerm)
		logTerm += math.Log(float64(n-k) / float64(k+1))
	}
	return min(1, 2*tail)
}
