package placement

import (
	"sync"

	"k8s.io/utils/lru"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// podShape is all that the filters marked byShape, and the roomScorers, read of a pod and its scheduler.
type podShape struct {
	profile             *Profile
	minor               uint
	groups              filterGroups
	terms               *cluster.NodeTerms
	namedNode           string
	requests, fitWeight standardResources
	// extended is the template of a pod that requests extended resources, which are in a map and cannot be in a key.
	extended *cluster.Template
}

type standardResources struct{ cpu, memory, ephemeralStorage int64 }

func standardPartOf(r *cluster.Resources) standardResources {
	return standardResources{cpu: r.CPU, memory: r.Memory, ephemeralStorage: r.EphemeralStorage}
}

func shapeOf(q *Query) podShape {
	pod := q.pod
	shape := podShape{
		profile:   q.profile,
		minor:     q.schedulers.Minor,
		groups:    q.groups,
		terms:     pod.NodeTerms,
		namedNode: pod.NamedNode,
		requests:  standardPartOf(&pod.Requests),
		fitWeight: standardPartOf(&pod.FitWeight),
	}
	if len(pod.Requests.Extended)+len(pod.FitWeight.Extended) > 0 {
		shape.extended = pod.Template
	}
	return shape
}

// room is what a node offers a pod of some shape, whatever is on the other nodes.
type room struct {
	// revision is that of the node's record.
	revision uint64
	// score is the weighted sum of the roomScorers. It is set only if the pod fits.
	score int64
	// fits is true if the node passes the filters marked byShape.
	fits bool
}

// roomTable has the room that was last worked out for each position in Nodes. From one move to the next only a few
// nodes change. No two states of a node have the same revision, so all stores, snapshots and forks can share a table.
type roomTable struct {
	mu    sync.Mutex
	rooms []room
}

// cachedShapes bounds the tables to 4 MB at 5,000 nodes.
const cachedShapes = 32

var roomTables = lru.New(cachedShapes)

func roomTableFor(shape podShape) *roomTable {
	if table, found := roomTables.Get(shape); found {
		return table.(*roomTable)
	}
	table := &roomTable{}
	roomTables.Add(shape, table)
	return table
}

// update brings the rooms into line with the query's nodes. The caller must hold mu.
func (t *roomTable) update(q *Query) {
	nodes := q.reader.Nodes()
	if len(t.rooms) != len(nodes) {
		t.rooms = make([]room, len(nodes))
	}
	// The room on the victim's node depends on whether the victim will be gone, so it is never reused.
	victimsNode := q.reader.Node(q.pod.Node)
	fitting := nodeScratch.borrow(len(nodes))[:0]
	positions := indexScratch.borrow(len(nodes))[:0]
	for position, node := range nodes {
		if t.rooms[position].revision == node.Revision() && node != victimsNode {
			continue
		}
		fits := runFilters(q.shapeFilters, node).Fits()
		t.rooms[position] = room{fits: fits}
		if node != victimsNode {
			t.rooms[position].revision = node.Revision()
		}
		if fits {
			fitting = append(fitting, node)
			positions = append(positions, position)
		}
	}

	scores := scoreScratch.borrow(len(fitting))
	addScores(&q.scenario, roomScorers, fitting, scores)
	for i, position := range positions {
		t.rooms[position].score = scores[i]
	}
	scoreScratch.giveBack(scores)
	indexScratch.giveBack(positions)
	nodeScratch.giveBack(fitting)
}

// addFeasibleNodes adds the nodes that fit to an empty Landing, each with the sum of its roomScorers.
func addFeasibleNodes(q *Query, landing *Landing) {
	table := roomTableFor(shapeOf(q))
	table.mu.Lock()
	defer table.mu.Unlock()
	table.update(q)

	onlyShapeFilters := len(q.shapeFilters) == len(q.filters[nodeStage])+len(q.filters[roomStage])
	hasNominations := q.reader.HasNominations()
	for position, node := range q.reader.Nodes() {
		room := &table.rooms[position]
		isNominated := hasNominations && len(q.reader.Nominated(node)) > 0
		var fits bool
		if room.fits && onlyShapeFilters && !isNominated {
			fits = q.fitInDomains(node).Fits()
		} else {
			// Fit also notes why a node is rejected.
			fits = q.Fit(node).Fits()
		}
		if fits {
			landing.Feasible = append(landing.Feasible, node)
			landing.positions = append(landing.positions, position)
			landing.scores = append(landing.scores, room.score)
		}
	}
}
