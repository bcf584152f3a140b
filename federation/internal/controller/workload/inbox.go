package workload

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// inbox takes the host's events, without waiting for a pass.
type inbox struct {
	mu       sync.Mutex
	workload v1.Workload
	gone     bool
	// wentBack is set when the host's versions fall, as they do when its storage is restored.
	wentBack bool
}

func (in *inbox) deliver(w v1.Workload, gone bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.workload != nil {
		order, _ := resourceversion.CompareResourceVersion(w.GetResourceVersion(), in.workload.GetResourceVersion())
		in.wentBack = in.wentBack || order < 0
	}
	in.workload, in.gone = w, gone
}

func (in *inbox) latest() (w v1.Workload, gone bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.workload, in.gone
}

func (in *inbox) rewound() (wentBack bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	wentBack, in.wentBack = in.wentBack, false
	return wentBack
}
