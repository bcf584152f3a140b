package capacity

// CountPods counts an owner's pods that have not finished, terminating ones too, and those of them whose node is not
// Ready.
func (l *Cache) CountPods(owner WorkloadKey) (pods, onUnreadyNodes int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.podsOf(owner) {
		pods++
		onUnreadyNodes += oneIf(l.stranded(p))
	}
	return pods, onUnreadyNodes
}

// NodesKnown is false while the nodes cannot be read. Totals then counts none, or old ones.
func (l *Cache) NodesKnown() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.feeds[nodeFeed].known
}
