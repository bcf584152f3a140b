package fair

import "sync"

// Locks has a mutex for each namespace. Work that only computes holds it, so that a namespace uses at most one core
// however many workers it has. The zero value is ready for use.
type Locks struct {
	mu     sync.Mutex
	byName map[string]*lock
}

type lock struct {
	sync.Mutex
	// users counts the goroutines that hold the lock or wait for it.
	users int
}

// Lock waits for a namespace's mutex.
func (l *Locks) Lock(namespace string) {
	l.mu.Lock()
	if l.byName == nil {
		l.byName = map[string]*lock{}
	}
	if l.byName[namespace] == nil {
		l.byName[namespace] = &lock{}
	}
	own := l.byName[namespace]
	own.users++
	l.mu.Unlock()
	own.Lock()
}

// Unlock releases it.
func (l *Locks) Unlock(namespace string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.byName[namespace]
	own.Unlock()
	if own.users--; own.users == 0 {
		delete(l.byName, namespace)
	}
}
