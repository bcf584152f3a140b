package reflector

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const timeout = 30 * time.Second

// fixture runs a reflector against an HTTP server whose every answer the test writes.
type fixture struct {
	*WithT
	requests chan *request
	// calls receives the calls of the sink and of the report function, in order.
	calls     chan string
	reflector *Reflector
	source    Source
	// stop ends the current Run, and returns when it has.
	stop func()
}

// request is a list or a watch that waits for its answer. Closing the channel ends the response.
type request struct {
	url.Values
	answer chan func(http.ResponseWriter)
}

func start(t *testing.T, configure ...func(*Reflector)) *fixture {
	t.Parallel()
	f := &fixture{WithT: NewWithT(t), requests: make(chan *request, 10), calls: make(chan string, 100)}
	server := httptest.NewServer(http.HandlerFunc(f.serve))
	f.source = SourceOf(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}).CoreV1().Pods(""), "spec.nodeName=n1")
	f.reflector = New(f)
	for _, change := range configure {
		change(f.reflector)
	}
	f.run()
	t.Cleanup(func() {
		f.stop()
		server.Close()
	})
	return f
}

func (f *fixture) run() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f.reflector.Run(ctx, f.source, f.report) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
}

func (f *fixture) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	pending := &request{r.URL.Query(), make(chan func(http.ResponseWriter), 10)}
	f.requests <- pending
	for {
		select {
		case write, open := <-pending.answer:
			if !open {
				return
			}
			write(w)
			w.(http.Flusher).Flush()
		case <-r.Context().Done():
			return
		}
	}
}

func (f *fixture) Put(pod *corev1.Pod)    { f.calls <- "put " + pod.Name }
func (f *fixture) Remove(pod *corev1.Pod) { f.calls <- "remove " + pod.Name }

func (f *fixture) Relist() func() {
	f.calls <- "relist"
	return func() { f.calls <- "done" }
}

func (f *fixture) report(err error) {
	if err == nil {
		f.calls <- "synced"
	} else {
		f.calls <- "error " + cmp.Or(string(apierrors.ReasonForError(err)), err.Error())
	}
}

func (f *fixture) expectCalls(want ...string) {
	got := make([]string, len(want))
	for i := range got {
		f.Eventually(f.calls, timeout).WithOffset(1).Should(Receive(&got[i]), "got %q, want %q", got, want)
	}
	f.ExpectWithOffset(1, got).To(Equal(want))
}

// expectRequest checks the query's values of watch, resourceVersion and continue.
func (f *fixture) expectRequest(want ...string) (r *request) {
	f.Eventually(f.requests, timeout).WithOffset(2).Should(Receive(&r))
	f.ExpectWithOffset(2, []string{r.Get("watch"), r.Get("resourceVersion"), r.Get("continue")}).To(Equal(want))
	f.ExpectWithOffset(2, r.Get("fieldSelector")).To(Equal("spec.nodeName=n1"))
	return r
}

func (f *fixture) expectList(token string) *request    { return f.expectRequest("", "", token) }
func (f *fixture) expectWatch(version string) *request { return f.expectRequest("true", version, "") }

// expectResume answers the request for the latest version, and returns the watch that follows.
func (f *fixture) expectResume(from, latest string) *request {
	f.answerLatest(latest)
	return f.expectWatch(from)
}

func (f *fixture) answerLatest(version string) {
	r := f.expectList("")
	f.ExpectWithOffset(1, r.Get("limit")).To(Equal("1"))
	r.page(version, "more", "ignored")
}

// sync answers the first list with pod a at version 10, and returns the watch that follows.
func (f *fixture) sync() *request {
	f.expectList("").page("10", "", "a")
	f.expectCalls("relist", "put a", "done", "synced")
	return f.expectWatch("10")
}

func (r *request) write(body any) {
	r.answer <- func(w http.ResponseWriter) { _ = json.NewEncoder(w).Encode(body) }
}

func (r *request) open() {
	r.answer <- func(w http.ResponseWriter) { w.WriteHeader(http.StatusOK) }
}

func (r *request) page(version, token string, names ...string) {
	list := corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: version, Continue: token}}
	for _, name := range names {
		list.Items = append(list.Items, newPod(name, "1"))
	}
	r.write(list)
	close(r.answer)
}

func (r *request) event(eventType watch.EventType, object any) {
	r.write(map[string]any{"type": eventType, "object": object})
}

func (r *request) refuse(code int32, reason metav1.StatusReason) {
	r.answer <- func(w http.ResponseWriter) { w.WriteHeader(int(code)) }
	r.write(newStatus(code, reason))
	close(r.answer)
}

func newPod(name, version string) corev1.Pod {
	return corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func newStatus(code int32, reason metav1.StatusReason) metav1.Status {
	return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Reason: reason}
}

func TestEachPageReachesTheSinkBeforeTheNextIsRequested(t *testing.T) {
	f := start(t)
	first := f.expectList("")
	f.Expect(first.Get("limit")).To(Equal("250"))
	first.page("10", "next", "a", "b")
	second := f.expectList("next")
	f.Expect(f.calls).To(HaveLen(3))
	f.expectCalls("relist", "put a", "put b")
	second.page("10", "", "c")
	f.expectCalls("put c", "done", "synced")
	f.Expect(f.expectWatch("10").Has("limit")).To(BeFalse())
}

func TestAWatchResumesFromItsLastEventOrBookmark(t *testing.T) {
	f := start(t)
	w := f.sync()
	f.Expect(w.Get("allowWatchBookmarks")).To(Equal("true"))
	w.event(watch.Added, newPod("b", "11"))
	w.event(watch.Modified, newPod("b", "12"))
	w.event(watch.Deleted, newPod("a", "13"))
	f.expectCalls("put b", "put b", "remove a")
	f.Consistently(f.requests, minWatchDuration).ShouldNot(Receive())
	close(w.answer)

	w = f.expectResume("13", "20")
	w.event(watch.Bookmark, newPod("", "20"))
	f.expectCalls("synced")
	f.Consistently(f.requests, minWatchDuration).ShouldNot(Receive())
	w.answer <- func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	f.expectResume("20", "20")
	f.Expect(f.calls).To(BeEmpty())
}

func TestAnotherRunResumesAndCatchesUpBeforeItReportsSo(t *testing.T) {
	f := start(t)
	f.sync()
	f.stop()
	f.run()
	w := f.expectResume("10", "15")
	f.Consistently(f.calls, 2*catchUpPause).ShouldNot(Receive())
	w.event(watch.Deleted, newPod("a", "12"))
	f.expectCalls("remove a", "synced")
}

func TestAWatchThatDeliversNothingIsReopened(t *testing.T) {
	f := start(t, func(r *Reflector) { r.IdleTimeout = minWatchDuration })
	f.sync().open()
	f.expectResume("10", "11").event(watch.Deleted, newPod("a", "11"))
	f.expectCalls("remove a", "synced")
	f.Expect(DefaultIdleTimeout + 2*requestTimeout).To(BeNumerically("<=", 3*time.Minute))
}

func TestWatchesThatEndAtOnceAreAnError(t *testing.T) {
	f := start(t)
	close(f.sync().answer)
	f.expectCalls("error " + errWatchEnded.Error())
	f.expectResume("10", "10").open()
	f.expectCalls("synced")
}

func TestAClusterWhoseVersionHasGoneBackIsListedAgain(t *testing.T) {
	f := start(t)
	f.sync()
	f.stop()
	f.run()
	f.answerLatest("7")
	f.expectList("").page("7", "", "b")
	f.expectCalls("error still listing", "relist", "put b", "done", "synced")
}

func TestAClusterThatMayHaveBeenRestoredMeanwhileIsListedAgain(t *testing.T) {
	f := start(t)
	f.sync()
	f.stop()
	f.reflector.readAt = time.Now().Add(-longestResumableOutage - time.Second)
	f.run()
	f.sync()
}

func TestAnInterruptedListContinues(t *testing.T) {
	f := start(t)
	f.expectList("").page("10", "second", "a")
	f.expectList("second").refuse(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable)
	f.expectList("second").page("10", "third", "b")
	f.expectList("third")
	f.stop()
	f.run()
	f.expectList("third").page("10", "", "c")
	f.expectCalls("relist", "put a", "error ServiceUnavailable", "put b", "put c", "done", "synced")
}

func TestPagesGrowWhereRequestsAreSlow(t *testing.T) {
	f := start(t)
	first := f.expectList("")
	f.Consistently(f.requests, slowPage).ShouldNot(Receive())
	first.page("10", "second", "a")
	second := f.expectList("second")
	f.Expect(second.Get("limit")).To(Equal("2000"))
	second.refuse(http.StatusGatewayTimeout, metav1.StatusReasonTimeout)
	f.Expect(f.expectList("second").Get("limit")).To(Equal("250"))
}

func TestAWatchThatCannotResumeLeadsToANewListAndNoError(t *testing.T) {
	for name, end := range map[string]func(*request){
		"expired in an event": func(w *request) { w.event(watch.Error, newStatus(http.StatusGone, metav1.StatusReasonExpired)) },
		"gone at the start":   func(w *request) { w.refuse(http.StatusGone, metav1.StatusReasonGone) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			end(f.sync())
			f.expectList("").page("30", "", "b")
			f.expectCalls("relist", "put b", "done", "synced")
			f.expectWatch("30")
		})
	}
}

func TestAnExpiredPageRestartsTheListWithoutFinishingIt(t *testing.T) {
	f := start(t)
	f.expectList("").page("10", "next", "a")
	f.expectList("next").refuse(http.StatusGone, metav1.StatusReasonExpired)
	f.expectList("").page("30", "", "b")
	f.expectCalls("relist", "put a", "relist", "put b", "done", "synced")
}

func TestErrorsAreReportedUntilTheWatchResumes(t *testing.T) {
	f := start(t)
	f.sync().event(watch.Error, newStatus(http.StatusInternalServerError, metav1.StatusReasonInternalError))
	f.expectCalls("error InternalError")
	f.expectList("").refuse(http.StatusForbidden, metav1.StatusReasonForbidden)
	f.expectCalls("error Forbidden")
	f.expectResume("10", "10").refuse(http.StatusUnauthorized, metav1.StatusReasonUnauthorized)
	f.expectCalls("error Unauthorized")
	f.expectResume("10", "10").open()
	f.expectCalls("synced")
}

func TestCancellingReportsNoError(t *testing.T) {
	f := start(t)
	f.sync().event(watch.Added, newPod("b", "11"))
	f.expectCalls("put b")
	f.stop()
	f.Expect(f.calls).To(BeEmpty())
}
