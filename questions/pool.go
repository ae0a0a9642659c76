package questions

// pool puts what invocations give into the order of their entry, although recursion and generators
// interleave them in time. The earliest open invocation's items go straight through; only the others wait.
type pool[T any] struct {
	emit  func(T)
	limit int // if set, items beyond so many may be dropped
	sent  int
	last  *share[T]
}

// share is one open invocation's part of a pool.
type share[T any] struct {
	pool       *pool[T]
	prev, next *share[T]
	own        queue[T]
	later      queue[T] // of the ended invocations between this one and the next
}

// queue is a list that takes another in constant time.
type queue[T any] struct {
	first, last *chunk[T]
	size        int
}

type chunk[T any] struct {
	items []T
	next  *chunk[T]
}

// open adds an invocation behind all the others.
func (p *pool[T]) open() *share[T] {
	s := &share[T]{pool: p, prev: p.last}
	if p.last != nil {
		p.last.next = s
	}
	p.last = s
	return s
}

func (p *pool[T]) full(waiting int) bool { return p.limit > 0 && p.sent+waiting >= p.limit }

func (p *pool[T]) send(item T) {
	p.sent++
	p.emit(item)
}

func (p *pool[T]) flush(q *queue[T]) {
	for c := q.first; c != nil; c = c.next {
		for _, item := range c.items {
			p.send(item)
		}
	}
	*q = queue[T]{}
}

func (p *pool[T]) join(q *queue[T], more queue[T]) {
	switch {
	case more.size == 0 || p.full(q.size):
	case q.size == 0:
		*q = more
	default:
		q.last.next, q.last, q.size = more.first, more.last, q.size+more.size
	}
}

func (s *share[T]) add(item T) {
	switch {
	case s.prev == nil:
		s.pool.send(item)
	case s.own.size == 0:
		c := &chunk[T]{items: []T{item}}
		s.own = queue[T]{c, c, 1}
	case !s.pool.full(s.own.size):
		s.own.last.items = append(s.own.last.items, item)
		s.own.size++
	}
}

func (s *share[T]) close() {
	p := s.pool
	if s.next != nil {
		s.next.prev = s.prev
	} else {
		p.last = s.prev
	}
	if s.prev != nil {
		s.prev.next = s.next
		p.join(&s.prev.later, s.own)
		p.join(&s.prev.later, s.later)
		return
	}
	p.flush(&s.later)
	if s.next != nil {
		p.flush(&s.next.own)
	}
}

// candidate is something that is numbered through the invocations: a hit, an iteration, an ending.
type candidate[T any] struct {
	at    mark
	doubt error // if set, it may not have happened, which leaves the later numbers unknown too
	value T
}

// picker keeps the k-th candidate in pooled order.
type picker[T any] struct {
	pool[candidate[T]]
	q      *question
	picked *candidate[T]
}

func newPicker[T any](q *question, k int) *picker[T] {
	p := &picker[T]{q: q}
	p.limit = k
	p.emit = func(c candidate[T]) {
		if p.picked == nil && (c.doubt != nil || p.sent == k) {
			kept := c
			p.picked = &kept
		}
	}
	return p
}

// pick returns the k-th candidate. If there are fewer, its error is what missing makes of their number.
func (p *picker[T]) pick(missing func(count int) error) (candidate[T], error) {
	if p.picked == nil {
		return candidate[T]{}, missing(p.sent)
	}
	p.q.features.EventsBefore = p.picked.at.events
	if p.picked.doubt != nil {
		return *p.picked, p.picked.doubt
	}
	return *p.picked, p.q.inOrder(p.picked.at.in.test)
}
