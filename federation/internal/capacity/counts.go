package capacity

// CountPods counts an owner's pods that have not finished, terminating ones too, and those of them whose node is not
// Ready.
func (c *Cache) CountPods(owner WorkloadKey) (pods, onUnreadyNodes int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.podsOf(owner) {
		pods++
		onUnreadyNodes += oneIf(c.stranded(p))
	}
	return pods, onUnreadyNodes
}

// NodesKnown is false while the nodes cannot be read. Totals then counts none, or old ones.
func (c *Cache) NodesKnown() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sources[nodeSource].known
}
