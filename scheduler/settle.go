package scheduler

// bounds is the range in which a division may put one site's share.
type bounds struct {
	*site
	// floor cannot be taken away, and start is what the site has before anything is handed out.
	floor, start int
	// most is the highest share, room aside.
	most int
	// kept is the share up to which replicas that fit nowhere stay where they wait.
	kept int
}

func (b *bounds) fits() int { return max(b.floor, min(b.most, b.capacity)) }

// settle divides total, and returns what no site may take. Each round gives up one consideration: first the
// reluctance of members, then the spread, and last their room.
func settle(all []bounds, total int) (unplaced int) {
	seats := seatsOf(all)
	round := func(n int, limit func(*bounds) int) int {
		if n <= 0 {
			return 0
		}
		for i := range all {
			all[i].limit = limit(&all[i])
		}
		return fill(seats, n)
	}

	left := keepStarts(all, seats, total)
	left = round(left, func(b *bounds) int {
		if b.reluctant {
			return min(b.fits(), b.spreadCap, b.high)
		}
		return min(b.fits(), b.spreadCap)
	})
	left = round(left, func(b *bounds) int { return min(b.fits(), b.spreadCap) })
	left = round(left, (*bounds).fits)
	for _, b := range all {
		b.share = b.seat.count
	}
	noteWhoLacksRoom(all, left > 0)

	left = round(left, func(b *bounds) int { return min(b.most, b.kept) })
	left = round(left, func(b *bounds) int { return b.most })
	for _, b := range all {
		b.share, b.pending = b.seat.count, b.seat.count-b.share
	}
	return left
}

// noteWhoLacksRoom finds the sites that more room would have given more: all full ones if the division fell short, and
// else those whose next turn comes before the last one that was served.
func noteWhoLacksRoom(all []bounds, short bool) {
	var lastServed *seat
	for _, b := range all {
		if b.share > b.start && (lastServed == nil || lastServed.turn(-1).before(b.turn(-1))) {
			lastServed = &b.seat
		}
	}
	for _, b := range all {
		b.atCapacity = b.share >= b.capacity && b.share < b.most && (b.weight > 0 || b.share < b.min)
		b.wantsRoom = b.atCapacity && (short || lastServed != nil && b.turn(0).before(lastServed.turn(-1)))
	}
}

// keepStarts raises each seat from its floor toward its start, as far as total goes, and returns what is left.
func keepStarts(all []bounds, seats []*seat, total int) int {
	for _, b := range all {
		b.seat.count, b.limit = b.floor, min(b.start, b.spreadCap)
		total -= b.floor
	}
	return retain(seats, max(0, total))
}

func seatsOf(all []bounds) []*seat {
	seats := make([]*seat, len(all))
	for i := range all {
		seats[i] = &all[i].seat
	}
	return seats
}
