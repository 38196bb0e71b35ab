package binpack

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

// shape is all of a pod that decides where it fits, and how the scheduler scores the nodes for it.
type shape struct {
	needs   Vector
	ceiling float64
	packs   bool
}

func shapeOf(pod *Pod) shape { return shape{needs: pod.Needs, ceiling: pod.Ceiling, packs: pod.Packs} }

// scoreboard keeps the scheduler's scores of the open nodes for the pods of one shape. A move changes only two nodes,
// so the next pod of that shape finds its best node without a look at the others.
type scoreboard struct {
	shape shape
	// tree is a tournament. Its second half has the scores in the order of layout.open, and each entry i of its
	// first half has the higher of the entries 2i and 2i+1.
	tree []float64
	// outdated lists the nodes that have to be scored again, unless allOutdated is set.
	outdated    []*Node
	allOutdated bool
}

// maxScoreboards bounds the memory of a layout, and the work that a move takes.
const maxScoreboards = 16

// outOfTheRunning is the score of a node on which the pod does not fit. It loses against every other.
var outOfTheRunning = math.Inf(-1)

// byScore yields the open nodes on which the pod fits, from the scheduler's favourite down. Of two with the same score,
// the earlier in open comes first. The layout must not be changed or asked again during the loop.
func (l *layout) byScore(pod *Pod) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		board := l.scoreboardFor(pod)
		board.update(l, pod)
		for board.tree[1] != outOfTheRunning {
			position := board.winner()
			node := l.open[position]
			if !yield(node) {
				return
			}
			board.set(position, outOfTheRunning)
			board.outdate(node)
		}
	}
}

// scoreboardFor reuses the scoreboard that has been idle for longest, if the shape has none and there are enough.
func (l *layout) scoreboardFor(pod *Pod) *scoreboard {
	wanted := shapeOf(pod)
	i := slices.IndexFunc(l.scoreboards, func(board *scoreboard) bool { return board.shape == wanted })
	if i < 0 {
		if len(l.scoreboards) < maxScoreboards {
			leaves := 1 << bits.Len(uint(len(l.Nodes)))
			l.scoreboards = append(l.scoreboards, &scoreboard{tree: make([]float64, 2*leaves)})
		}
		i = len(l.scoreboards) - 1
		l.scoreboards[i].shape = wanted
		l.scoreboards[i].allOutdated = true
	}
	board := l.scoreboards[i]
	copy(l.scoreboards[1:], l.scoreboards[:i])
	l.scoreboards[0] = board
	return board
}

func (b *scoreboard) leaves() int { return len(b.tree) / 2 }

func (b *scoreboard) outdate(node *Node) {
	// Beyond this share of the nodes it is cheaper to score them all.
	const share = 4
	b.allOutdated = b.allOutdated || len(b.outdated) > b.leaves()/share
	if !b.allOutdated {
		b.outdated = append(b.outdated, node)
	}
}

func (b *scoreboard) update(l *layout, pod *Pod) {
	score := func(node *Node) float64 {
		if !l.fits(pod, node) {
			return outOfTheRunning
		}
		return schedulerScore(l, pod, node)
	}
	if b.allOutdated {
		b.fill(l.open, score)
	} else {
		for _, node := range b.outdated {
			b.set(l.positions[node.Index], score(node))
		}
	}
	b.outdated = b.outdated[:0]
	b.allOutdated = false
}

func (b *scoreboard) fill(nodes []*Node, score func(*Node) float64) {
	scores := b.tree[b.leaves():]
	for position, node := range nodes {
		scores[position] = score(node)
	}
	for position := len(nodes); position < len(scores); position++ {
		scores[position] = outOfTheRunning
	}
	for i := b.leaves() - 1; i > 0; i-- {
		b.tree[i] = b.higherBelow(i)
	}
}

func (b *scoreboard) set(position int, score float64) {
	i := b.leaves() + position
	b.tree[i] = score
	for i /= 2; i > 0 && b.tree[i] != b.higherBelow(i); i /= 2 {
		b.tree[i] = b.higherBelow(i)
	}
}

// higherBelow does without the builtin max, whose care for NaN makes it several times slower.
func (b *scoreboard) higherBelow(i int) float64 {
	left, right := b.tree[2*i], b.tree[2*i+1]
	if left < right {
		return right
	}
	return left
}

// winner returns the first position that has the highest score.
func (b *scoreboard) winner() int {
	i := 1
	for i < b.leaves() {
		i *= 2
		if b.tree[i] < b.tree[i+1] {
			i++
		}
	}
	return i - b.leaves()
}
