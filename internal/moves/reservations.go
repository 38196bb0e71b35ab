package moves

func (t *Tracker) reserve(move *Move) {
	if move.To != "" {
		move.progress.standIn = t.state.Reserve(move.Victim, move.ExpectedTemplate(), move.To)
	}
}

func (t *Tracker) unreserve(move *Move) {
	if standIn := move.progress.standIn; standIn != nil {
		t.state.Unreserve(standIn)
		move.progress.standIn = nil
	}
}

// Redirect moves the room that a move holds, if it still holds any, to the node that predict names.
// If predict names none, the room is given up. predict sees the state without that room.
func (t *Tracker) Redirect(move *Move, predict func() string) {
	if move.progress.standIn == nil {
		return
	}
	var node string
	t.state.Without(move.progress.standIn, func() { node = predict() })
	if node == move.To {
		return
	}
	t.unreserve(move)
	move.sendTo(node)
	t.reserve(move)
	t.syncAndAnnounce(move.progress.workload)
}
