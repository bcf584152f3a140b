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
	sectionFleet      section = "fleet"
	sectionNotices    section = "notices"
	sectionMembers    section = "members"
	sectionWorkloads  section = "workloads"
	sectionMigrations section = "migrations"
)

// The keys of the notices that are not about one kind.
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
	// Stale is true when what is shown may no longer be so.
	Stale bool `json:"stale,omitempty"`
}

// board holds what the page shows. A row is encoded once, however many pages follow it.
type board struct {
	mu        sync.Mutex
	fleet     fleetRow
	rows      rows
	followers map[*follower]struct{}
}

// follower collects the changes that one page has not been sent. Later ones replace earlier ones, so a page that does
// not read holds up nobody.
type follower struct {
	unsent  rows
	changed chan struct{}
}

func newBoard(host string, namespaces []string) *board {
	b := &board{fleet: fleetRow{Host: host, Namespaces: namespaces}, rows: rows{}, followers: map[*follower]struct{}{}}
	b.set(sectionFleet, "fleet", encode(b.fleet))
	return b
}

func encode(row any) json.RawMessage {
	data, err := json.Marshal(row)
	utilruntime.Must(err)
	return data
}

func (b *board) setLoaded() {
	fleet := b.fleet
	fleet.Loaded = true
	b.set(sectionFleet, "fleet", encode(fleet))
}

// setNotice shows a notice on a topic or, given nil, takes it away.
func (b *board) setNotice(topic string, n *notice) {
	var row json.RawMessage
	if n != nil {
		row = encode(n)
	}
	b.set(sectionNotices, topic, row)
}

// set stores a row or, given nil, removes it.
func (b *board) set(section section, key string, row json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setLocked(section, key, row)
}

// replace makes fresh the section's only rows whose keys start with prefix.
func (b *board) replace(section section, prefix string, fresh map[string]json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key := range b.rows[section] {
		if strings.HasPrefix(key, prefix) && fresh[key] == nil {
			b.setLocked(section, key, nil)
		}
	}
	for key, row := range fresh {
		b.setLocked(section, key, row)
	}
}

func (b *board) setLocked(section section, key string, row json.RawMessage) {
	if bytes.Equal(b.rows[section][key], row) {
		return
	}
	if row == nil {
		delete(b.rows[section], key)
	} else {
		b.rows.put(section, key, row)
	}
	for f := range b.followers {
		f.unsent.put(section, key, row)
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
}

// follow returns all rows, and a follower of the changes after them.
func (b *board) follow() (rows, *follower) {
	b.mu.Lock()
	defer b.mu.Unlock()
	snapshot := rows{}
	for section, current := range b.rows {
		snapshot[section] = maps.Clone(current)
	}
	f := &follower{unsent: rows{}, changed: make(chan struct{}, 1)}
	b.followers[f] = struct{}{}
	return snapshot, f
}

func (b *board) unfollow(f *follower) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.followers, f)
}

// take returns what f has not been sent.
func (b *board) take(f *follower) rows {
	b.mu.Lock()
	defer b.mu.Unlock()
	delta := f.unsent
	f.unsent = rows{}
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
