package cluster

import "time"

// SetStartLimit must be called before the first member is set.
func (f *Fleet) SetServerStartTimeout(limit time.Duration) { f.serverStartTimeout = limit }
