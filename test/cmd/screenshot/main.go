// Screenshot stages an outage on a local fleet, and takes a picture of the dashboard.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/chromedp/chromedp"

	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/browser"
)

const (
	width = 1360
	scale = 1.5
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: screenshot FILE.png")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(file string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if _, err := browser.Find(); err != nil {
		return err
	}
	fleet, err := framework.Start(ctx, fleetOptions())
	if err != nil {
		return err
	}
	defer fleet.Stop()
	if err := setScene(ctx, fleet); err != nil {
		return err
	}
	_, url, err := fleet.StartDashboard(ctx)
	if err != nil {
		return err
	}
	picture, err := photograph(url)
	if err != nil {
		return err
	}
	fmt.Printf("Writing %s (%d kB)\n", file, len(picture)/1000)
	return os.WriteFile(file, picture, 0o644)
}

func photograph(url string) ([]byte, error) {
	chromium, err := browser.Start()
	if err != nil {
		return nil, err
	}
	defer chromium.Stop()
	if err := chromium.Do(chromedp.EmulateViewport(width, 400, chromedp.EmulateScale(scale)), browser.Open(url),
		browser.Until(`document.querySelector(".member.bad") && document.querySelector("tbody")`)); err != nil {
		return nil, err
	}
	picture, err := browser.Run(chromium, chromedp.FullScreenshot(100))
	if errs := chromium.Errors(); len(errs) > 0 {
		return nil, fmt.Errorf("the page failed: %q", errs)
	}
	return picture, err
}
