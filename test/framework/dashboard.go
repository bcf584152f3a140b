package framework

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"shoal.dev/shoal/test/framework/sandbox"
)

var dashboardURL = regexp.MustCompile(`(?m)^Dashboard: (\S+)\n`)

// StartDashboard runs `shoal dashboard` as the host's administrator, and returns the address that it prints.
func (s *Framework) StartDashboard(ctx context.Context, flags ...string) (process *sandbox.Process, url string, err error) {
	// Each has a log of its own, so that an earlier one's address is not taken for it.
	name := fmt.Sprint("dashboard-", time.Now().UnixNano())
	if process, err = s.Run(name, s.Binary, append([]string{"dashboard", "--kubeconfig", s.Host.Kubeconfig}, flags...)...); err != nil {
		return nil, "", err
	}
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		select {
		case <-process.Done():
			return false, errors.New("the dashboard has ended")
		default:
		}
		if match := dashboardURL.FindStringSubmatch(process.Log()); match != nil {
			url = match[1]
		}
		return url != "", nil
	})
	if err != nil {
		process.Kill()
		return nil, "", fmt.Errorf("%w\n%s", err, process.Tail())
	}
	return process, url, nil
}
