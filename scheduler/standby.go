package scheduler

import v1 "shoal.dev/shoal/pkg/apis/v1"

// addStandby tops a member's share up with running replicas or with placeholders, as far as it has room.
func (p *plan) addStandby(s *site) {
	if s.entry == nil || s.entry.Standby == nil || s.standing == out || s.standing == fixed {
		return
	}
	standby := s.entry.Standby
	want := min(portion(standby.Replicas, "100%", p.replicas, true), s.max)
	if p.replicas == 0 || standby.Mode == v1.StandbyCold {
		return
	}
	extra := max(0, min(want, s.capacity)-s.share)
	s.wantsRoom = s.wantsRoom || s.share+extra < want
	switch {
	case standby.Mode == v1.StandbyWarm && s.standing == open:
		s.placeholders = extra
	case standby.Mode == v1.StandbyWarm:
		s.placeholders = min(extra, int(s.last.Placeholders))
	case s.standing == open:
		s.hotStandby = extra
	default:
		s.hotStandby = min(extra, int(s.last.StandbyReplicas))
	}
	s.share += s.hotStandby
	p.desired += s.hotStandby
}
