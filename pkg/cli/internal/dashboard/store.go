package dashboard

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// section is one of the collections that the page holds.
type section string

const (
	sectionFleet        section = "fleet"
	sectionNotices      section = "notices"
	sectionMembers      section = "members"
	sectionWorkloads    section = "workloads"
	sectionApplications section = "applications"
	sectionMigrations   section = "migrations"
)

// These are the keys of the notices that are not about one kind.
const (
	topicHost       = "host"
	topicController = "controller"
	topicScope      = "scope"
)

// rows holds encoded rows by section and key. In a delta, a nil row has been removed.
type rows map[section]map[string]json.RawMessage

func (r rows) put(section section, key string, row json.RawMessage) {
	if r[section] == nil {
		r[section] = map[string]json.RawMessage{}
	}
	r[section][key] = row
}

// fleetRow is the one row of sectionFleet.
type fleetRow struct {
	Host string `json:"host"`
	// Namespaces is empty for all.
	Namespaces []string `json:"namespaces,omitempty"`
	// Loaded is true once each kind has been read, or has failed to be.
	Loaded bool `json:"loaded"`
}

// notice says what the page cannot show, and why.
type notice struct {
	Text string `json:"text"`
	// Stale is true when the page's data may be out of date.
	Stale bool `json:"stale,omitempty"`
}

// store holds the rows that the page shows. Each row is encoded once, however many pages are open.
type store struct {
	mu          sync.Mutex
	fleet       fleetRow
	rows        rows
	subscribers map[*subscriber]struct{}
}

// subscriber collects the changes that one open page has not been sent yet. A later change of a row replaces an earlier
// one, so a slow page blocks nothing.
type subscriber struct {
	pending rows
	changed chan struct{}
}

func newStore(host string, namespaces []string) *store {
	s := &store{fleet: fleetRow{Host: host, Namespaces: namespaces}, rows: rows{}, subscribers: map[*subscriber]struct{}{}}
	s.set(sectionFleet, "fleet", encode(s.fleet))
	return s
}

func encode(row any) json.RawMessage {
	data, err := json.Marshal(row)
	utilruntime.Must(err)
	return data
}

func (s *store) setLoaded() {
	fleet := s.fleet
	fleet.Loaded = true
	s.set(sectionFleet, "fleet", encode(fleet))
}

// setNotice shows a notice on a topic or, given nil, takes it away.
func (s *store) setNotice(topic string, n *notice) {
	var row json.RawMessage
	if n != nil {
		row = encode(n)
	}
	s.set(sectionNotices, topic, row)
}

// set stores a row or, given nil, removes it.
func (s *store) set(section section, key string, row json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setLocked(section, key, row)
}

// replace replaces all rows of the section whose keys start with prefix.
func (s *store) replace(section section, prefix string, fresh map[string]json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.rows[section] {
		if strings.HasPrefix(key, prefix) && fresh[key] == nil {
			s.setLocked(section, key, nil)
		}
	}
	for key, row := range fresh {
		s.setLocked(section, key, row)
	}
}

func (s *store) setLocked(section section, key string, row json.RawMessage) {
	if bytes.Equal(s.rows[section][key], row) {
		return
	}
	if row == nil {
		delete(s.rows[section], key)
	} else {
		s.rows.put(section, key, row)
	}
	for sub := range s.subscribers {
		sub.pending.put(section, key, row)
		select {
		case sub.changed <- struct{}{}:
		default:
		}
	}
}

// subscribe returns all rows, and a subscriber that receives every later change.
func (s *store) subscribe() (rows, *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := rows{}
	for section, current := range s.rows {
		snapshot[section] = maps.Clone(current)
	}
	sub := &subscriber{pending: rows{}, changed: make(chan struct{}, 1)}
	s.subscribers[sub] = struct{}{}
	return snapshot, sub
}

func (s *store) unsubscribe(sub *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.subscribers, sub)
}

// takePending returns the changes that the subscriber has not been sent, and clears them.
func (s *store) takePending(sub *subscriber) rows {
	s.mu.Lock()
	defer s.mu.Unlock()
	delta := sub.pending
	sub.pending = rows{}
	return delta
}

// appendJSON does what json.Marshal would, without checking megabytes of rows a second time.
func (r rows) appendJSON(out []byte) []byte {
	out = append(out, '{')
	for i, section := range slices.Sorted(maps.Keys(r)) {
		out = append(appendKey(out, i, string(section)), '{')
		for j, key := range slices.Sorted(maps.Keys(r[section])) {
			row := r[section][key]
			if row == nil {
				row = json.RawMessage("null")
			}
			out = append(appendKey(out, j, key), row...)
		}
		out = append(out, '}')
	}
	return append(out, '}')
}

func appendKey(out []byte, index int, key string) []byte {
	if index > 0 {
		out = append(out, ',')
	}
	return append(append(out, encode(key)...), ':')
}
