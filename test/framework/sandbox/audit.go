package sandbox

import (
	"bytes"
	_ "embed" // for the audit policy
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"time"
)

const (
	auditPolicyFile = "audit-policy.yaml"
	auditLogFile    = "audit.log"
)

//go:embed audit-policy.yaml
var auditPolicy []byte

// Write is one request to change something, whether or not it did.
type Write struct {
	// Time is when the API server received it.
	Time time.Time
	// User is LinkUser, or such as "system:serviceaccount:NAMESPACE:NAME".
	User string
	// Verb is create, update, patch (also for an apply), delete or deletecollection.
	Verb                                          string
	Group, Resource, Subresource, Namespace, Name string
	DryRun                                        bool
	// Code is the response's HTTP status.
	Code int
}

func (w Write) String() string {
	text := fmt.Sprintf("%s %s %s by %s: %d",
		w.Verb, path.Join(w.Resource, w.Subresource), path.Join(w.Namespace, w.Name), w.User, w.Code)
	if w.DryRun {
		text += " (dry run)"
	}
	return text
}

// Writes returns the finished writes of these users, or of all, in order. Left out are leases, access and token
// reviews, and what the control plane and the cluster's own admin clients wrote.
func (c *Cluster) Writes(users ...string) ([]Write, error) {
	log, err := os.ReadFile(c.path(auditLogFile))
	if err != nil {
		return nil, err
	}
	var writes []Write
	// The last line may be half written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		write, err := parseWrite(line)
		if err != nil {
			return nil, fmt.Errorf("reading the audit log of %s: %w", c.Name, err)
		}
		if len(users) == 0 || slices.Contains(users, write.User) {
			writes = append(writes, write)
		}
	}
	return writes, nil
}

func parseWrite(line []byte) (Write, error) {
	var event struct {
		RequestReceivedTimestamp time.Time
		RequestURI, Verb         string
		User                     struct{ Username string }
		ObjectRef                struct{ APIGroup, Resource, Subresource, Namespace, Name string }
		ResponseStatus           struct{ Code int }
		RequestObject            struct {
			DryRun        []string
			DeleteOptions struct{ DryRun []string }
		}
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return Write{}, err
	}
	uri, err := url.ParseRequestURI(event.RequestURI)
	if err != nil {
		return Write{}, err
	}
	object, body := event.ObjectRef, event.RequestObject
	return Write{
		Time: event.RequestReceivedTimestamp, User: event.User.Username, Verb: event.Verb,
		Group: object.APIGroup, Resource: object.Resource, Subresource: object.Subresource,
		Namespace: object.Namespace, Name: object.Name,
		DryRun: uri.Query().Has("dryRun") || len(body.DryRun) > 0 || len(body.DeleteOptions.DryRun) > 0,
		Code:   event.ResponseStatus.Code,
	}, nil
}
