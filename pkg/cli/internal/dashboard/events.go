package dashboard

import (
	"net/http"
	"time"
)

const (
	// minDeltaInterval is the least time between two deltas.
	minDeltaInterval = 200 * time.Millisecond
	// heartbeatInterval lets a page detect a broken connection while nothing changes in the fleet.
	heartbeatInterval = 5 * time.Second
)

// streamEvents sends a snapshot, then deltas, as server-sent events. A page that reconnects starts from a new snapshot.
// The data of each is an object of sections, each an object of rows by key.
func (s *Server) streamEvents(w http.ResponseWriter, r *http.Request) error {
	snapshot, subscriber := s.store.subscribe()
	defer s.store.unsubscribe(subscriber)
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()

	w.Header().Set("Content-Type", "text/event-stream")
	write := func(message []byte) bool {
		_, err := w.Write(message)
		return err == nil && http.NewResponseController(w).Flush() == nil
	}
	changed := subscriber.changed
	var throttle <-chan time.Time
	for open := write(event("snapshot", snapshot)); open; {
		select {
		case <-r.Context().Done():
			return nil
		case <-heartbeat.C:
			open = write([]byte(":\n\n"))
		case <-throttle:
			changed = subscriber.changed
		case <-changed:
			if delta := s.store.takePending(subscriber); len(delta) > 0 {
				open = write(event("delta", delta))
				changed, throttle = nil, time.After(minDeltaInterval)
			}
		}
	}
	return nil
}

func event(name string, data rows) []byte {
	return append(data.appendJSON([]byte("event: "+name+"\ndata: ")), "\n\n"...)
}
