package cluster

import "time"

// SetStartLimit must be called before the first member is set.
func (f *Fleet) SetStartLimit(limit time.Duration) { f.startLimit = limit }
