package cluster

import "time"

// SetServerStartTimeout must be called before the first member is set.
func (f *Fleet) SetServerStartTimeout(limit time.Duration) { f.serverStartTimeout = limit }

// SetWatchIdleTimeout must be called before the first member is set.
func (f *Fleet) SetWatchIdleTimeout(limit time.Duration) { f.watchIdleTimeout = limit }
