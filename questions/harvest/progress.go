package harvest

import "sync"

// progress counts a file of the survey and a question as one step each, which take about as long.
type progress struct {
	mu                       sync.Mutex
	show                     func(done, total int, detail string)
	done, batches, questions int
}

func (p *progress) update(batches, steps int, detail string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batches, p.done = p.batches+batches, p.done+steps
	if total := p.batches + p.questions; p.show != nil {
		p.show(min(p.done, total), total, detail)
	}
}

func (p *progress) stage(detail string) { p.update(0, 0, detail) }
func (p *progress) expect(batches int)  { p.update(batches, 0, "surveying") }
func (p *progress) step(detail string)  { p.update(0, 1, detail) }
