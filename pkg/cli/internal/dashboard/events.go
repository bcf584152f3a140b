package dashboard

import (
	"net/http"
	"time"
)

const (
	// coalesceFor is the least time between two deltas.
	coalesceFor = 200 * time.Millisecond
	// heartbeatEvery lets a page tell a quiet fleet from a dead connection.
	heartbeatEvery = 5 * time.Second
)

// streamEvents sends a snapshot, then deltas, as server-sent events. A page that reconnects starts from a new snapshot.
// The data of each is an object of sections, each an object of rows by key.
func (s *Server) streamEvents(w http.ResponseWriter, r *http.Request) error {
	snapshot, follower := s.board.follow()
	defer s.board.unfollow(follower)
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()

	w.Header().Set("Content-Type", "text/event-stream")
	write := func(message []byte) bool {
		_, err := w.Write(message)
		return err == nil && http.NewResponseController(w).Flush() == nil
	}
	changed := follower.changed
	var rested <-chan time.Time
	for open := write(event("snapshot", snapshot)); open; {
		select {
		case <-r.Context().Done():
			return nil
		case <-heartbeat.C:
			open = write([]byte(":\n\n"))
		case <-rested:
			changed = follower.changed
		case <-changed:
			if delta := s.board.take(follower); len(delta) > 0 {
				open = write(event("delta", delta))
				changed, rested = nil, time.After(coalesceFor)
			}
		}
	}
	return nil
}

func event(name string, data rows) []byte {
	return append(data.appendJSON([]byte("event: "+name+"\ndata: ")), "\n\n"...)
}
