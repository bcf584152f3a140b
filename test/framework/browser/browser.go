// Package browser drives a page in headless Chromium, for tests, benchmarks and the screenshot.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// ErrMissing is returned where there is no browser.
var ErrMissing = errors.New("no Chromium found: put chromium on PATH, or name it in SHOAL_CHROMIUM")

// patience bounds one action, on a machine that may be very busy.
const patience = time.Minute

// Browser is a Chromium with one tab and an empty profile.
type Browser struct {
	tab  context.Context
	stop func()

	mu     sync.Mutex
	errors []string
}

// Find returns the browser's path.
func Find() (string, error) {
	if path := os.Getenv("SHOAL_CHROMIUM"); path != "" {
		return exec.LookPath(path)
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrMissing
}

// Start starts a browser that makes no request of its own.
func Start() (*Browser, error) {
	path, err := Find()
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.StartTimeout(patience), chromedp.WindowSize(1440, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Chromium does not start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	b := &Browser{tab: tab, stop: func() { closeTab(); stopAllocator() }}
	// A headless window never has the focus, without which :focus matches nothing.
	if _, err := chromedp.Call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		b.stop()
		return nil, fmt.Errorf("starting %s: %w", path, err)
	}
	messages := chromedp.Console(tab)
	go func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Type == "error" && message.Source != "network") {
				b.mu.Lock()
				b.errors = append(b.errors, message.String())
				b.mu.Unlock()
			}
		}
	}()
	return b, nil
}

// Stop ends the browser, and removes its profile.
func (b *Browser) Stop() { b.stop() }

// Errors returns the exceptions and the breaches of the content security policy so far.
func (b *Browser) Errors() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.errors)
}

// Do runs actions in order.
func (b *Browser) Do(actions ...chromedp.Action[chromedp.Void]) error {
	_, err := Run(b, chromedp.Steps(actions...))
	return err
}

// Run runs an action that has a result.
func Run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Open loads a page anew, also where only the fragment differs from the last.
func Open(url string) chromedp.Action[chromedp.Void] {
	return chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// Press types keys, which are characters or constants of chromedp's package kb. Unlike chromedp.KeyEvent, and like a
// keyboard, it types nothing for a key that the page has taken as a shortcut.
func Press(keys string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		for _, r := range keys {
			key := kb.Keys[r]
			down := input.DispatchKeyEventParams{
				Type: input.DispatchKeyEventTypeKeyDown, Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows}
			up := down
			up.Type, up.Text = input.DispatchKeyEventTypeKeyUp, ""
			for _, event := range []input.DispatchKeyEventParams{down, up} {
				if _, err := cdp.Call(ctx, t, input.DispatchKeyEvent, event); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Until waits for a JavaScript expression to be true.
func Until(expression string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		// chromedp's own polling makes a function from a string, which the page's policy forbids.
		script := `new Promise((done) => { const check = () => (` + expression + `) ? done() : requestAnimationFrame(check); check() })`
		if _, err := chromedp.Evaluate[chromedp.Void](script, chromedp.EvalAwaitPromise)(ctx, t); err != nil {
			return fmt.Errorf("waiting for %s: %w", expression, err)
		}
		return nil
	})
}

// Texts returns the text that each element of a selector shows.
func (b *Browser) Texts(selector string) ([]string, error) {
	return Run(b, chromedp.Evaluate[[]string](fmt.Sprintf(
		`[...document.querySelectorAll(%q)].map((e) => e.innerText.replace(/\s+/g, " ").trim())`, selector)))
}
