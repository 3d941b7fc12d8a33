package export

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"snapmri/internal/result"
)

var screenshots = flag.String("screenshots", "", "save the viewer's screenshots in this `folder`")

// page is a tab of a real browser.
type page struct {
	t   testing.TB
	ctx context.Context
}

func openBrowser(t testing.TB) page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(tool(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), // The viewer must work offline.
		chromedp.StartTimeout(time.Minute))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1360, 800))
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, steps...))
}

func eval[T any](p page, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	must(p.t, err)
	return value
}

func (p page) open(path string) { p.do(chromedp.Navigate("file://" + path)) }

func (p page) click(selector string) { p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p page) text(id string) string { return eval[string](p, fmt.Sprintf("$(%q).textContent", id)) }

// wantText waits a little, since the browser may hand over the mouse's events a frame late.
func (p page) wantText(id, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !strings.Contains(p.text(id), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("#%s says %q, want %q", id, p.text(id), want)
		}
	}
}

// onScreen finds a point of the image, given in its pixels.
func (p page) onScreen(pane string, x, y float64) (float64, float64) {
	at := eval[[2]float64](p, fmt.Sprintf(`{ const box = $(%q).getBoundingClientRect(), at = placement($(%[1]q), currentFrame());
		[box.x + at.x + %v * at.dx, box.y + at.y + %v * at.dy] }`, pane, x, y))
	return at[0], at[1]
}

// colour is what a pane shows at a point of the image.
func (p page) colour(pane string, x, y float64) [3]int {
	x, y = p.onScreen(pane, x, y)
	return eval[[3]int](p, fmt.Sprintf(`{ const box = $(%q).getBoundingClientRect();
		[...$(%[1]q).getContext("2d").getImageData(%v - box.x, %v - box.y, 1, 1).data].slice(0, 3) }`, pane, x, y))
}

func (p page) mouse(kind input.DispatchMouseEventType, x, y float64, options ...chromedp.MouseOption) {
	x, y = p.onScreen("left", x, y)
	p.do(chromedp.MouseEvent(kind, x, y, options...))
}

func (p page) drag(points ...[2]float64) {
	p.mouse(chromedp.MousePressed, points[0][0], points[0][1], chromedp.ButtonLeft, chromedp.ClickCount(1))
	for _, at := range points[1:] {
		p.mouse(chromedp.MouseMoved, at[0], at[1], chromedp.ButtonLeft)
	}
	end := points[len(points)-1]
	p.mouse(chromedp.MouseReleased, end[0], end[1], chromedp.ButtonLeft, chromedp.ClickCount(1))
}

func (p page) wheel(distance float64, modifiers ...chromedp.Modifier) {
	p.mouse(chromedp.MouseWheel, 5, 5, chromedp.ButtonModifiers(modifiers...), func(e *input.DispatchMouseEventParams) {
		e.DeltaX, e.DeltaY = 1, distance // The protocol needs both, and a zero is left out.
	})
}

func (p page) screenshot(name string) {
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o666))
	}
}

// spotted has five slices of uniform tissue. In the third, which is flagged, the patient's
// anterior right corner is half as bright and has an uncertainty of 20%.
func spotted() *fake {
	images := slab(axial, 5)
	images[1].Flagged = true
	r := fill(images, 40, 30, func(im result.Image, row, col int) (float64, float64) {
		const tissue = 257.0 / 256 / 4096 // the centre of a bin of the histogram
		if im.Flagged && row >= 30 && col < 10 {
			return tissue / 2, 0.2 * tissue
		}
		return tissue, 0.01 * tissue
	})
	r.info.Draws = 4
	return r
}

func TestViewer(t *testing.T) {
	browser, path := openBrowser(t), exported(t, "html", spotted(), Options{})
	for name, test := range map[string]func(page){
		"scrolling": checkScrolling, "readings": checkReadings, "window and zoom": checkWindowAndZoom,
		"overlay": checkOverlay, "draws": checkDraws, "markup": checkMarkup, "series": checkSeries,
		"flattened draws": checkFlattenedDraws,
	} {
		t.Run(name, func(t *testing.T) {
			p := page{t, browser.ctx}
			p.open(path)
			p.wantText("slice-value", "3 / 5")
			test(p)
			p.screenshot(name)
		})
	}
}

func checkScrolling(p page) {
	p.wheel(120)
	p.wantText("slice-value", "4 / 5")
	p.do(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown))
	p.wantText("slice-value", "5 / 5")
	p.do(chromedp.KeyEvent(kb.Home + kb.ArrowRight))
	p.wantText("slice-value", "2 / 5")
	hiddenElsewhere := eval[bool](p, "$('flag').hidden")
	p.click("#ranking button")
	p.wantText("slice-value", "3 / 5")
	p.wantText("ranking", "Slice 3flagged2.6%Slice")
	if !hiddenElsewhere || eval[bool](p, "$('flag').hidden") {
		p.t.Error("the flag is not shown on the flagged slice alone")
	}
}

func checkReadings(p page) {
	p.wantText("caution", caution)
	p.wantText("meaning", meaning)
	p.mouse(chromedp.MouseMoved, 9.5, 9.5)
	p.wantText("value", "1.225e-4\u200350.0%")
	p.wantText("uncertainty", "20.0%")
	p.wantText("interval", "17.1 to 82.9%")
	p.mouse(chromedp.MouseMoved, 10.5, 9.5)
	p.wantText("interval", "98.4 to 101.6%")
}

func checkWindowAndZoom(p page) {
	before := p.colour("left", 2, 2)
	p.drag([2]float64{20, 20}, [2]float64{20, 18})
	if after := p.colour("left", 2, 2); math.Abs(float64(before[0])-255*0.5/1.5) > 1 || after[0] < before[0]+10 {
		p.t.Errorf("dragging up took half the tissue's intensity from %v to %v", before, after)
	}
	x, y := p.onScreen("left", 5, 5)
	p.wheel(-300, chromedp.ModifierCtrl)
	p.wantText("zoom-value", "×2.0")
	if x2, y2 := p.onScreen("left", 5, 5); math.Hypot(x2-x, y2-y) > 2 {
		p.t.Errorf("zooming moved the point under the cursor by (%v, %v)", x2-x, y2-y)
	}
	p.click("#reset")
	p.wantText("zoom-value", "×1.0")
}

func checkOverlay(p page) {
	grey := func(c [3]int) bool { return c[0] == c[1] && c[1] == c[2] }
	hot := p.colour("right", 2, 2)
	p.click("#overlay")
	if grey(hot) || grey(p.colour("left", 2, 2)) || !grey(p.colour("left", 20, 20)) {
		p.t.Error("the colour is not where the map passes the threshold")
	}
	p.do(chromedp.SendKeys(chromedp.CSS("#opacity"), strings.Repeat(kb.ArrowRight, 30)))
	if c := p.colour("left", 2, 2); c != hot {
		p.t.Errorf("at full opacity the overlay is %v, and the map %v", c, hot)
	}
	p.screenshot("opaque")
	p.do(chromedp.SendKeys(chromedp.CSS("#threshold"), strings.Repeat(kb.ArrowRight, 26)))
	if c := p.colour("left", 2, 2); !grey(c) {
		p.t.Errorf("under the threshold the overlay is %v", c)
	}
}

func checkDraws(p page) {
	p.click("#tool-region")
	p.drag([2]float64{2, 2}, [2]float64{6, 2}, [2]float64{6, 7}, [2]float64{2, 7})
	p.wantText("region-title", "20 pixels")
	p.wantText("region-mean", "50.0%")
	// The draws' means are 50 ± 20, and 2.353 x √(1 + 1/4) x √(4/3) x 20 = 60.8.
	p.wantText("region-interval", "0.0 to 110.8%")

	p.do(chromedp.KeyEvent("f"))
	var seen []int
	for deadline := time.Now().Add(20 * time.Second); len(seen) < 2 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if percent := (p.colour("left", 8, 8)[0]*150 + 127) / 255; !slices.Contains(seen, percent) {
			seen = append(seen, percent)
		}
	}
	if slices.Sort(seen); !slices.Equal(seen, []int{30, 70}) {
		p.t.Errorf("flickering showed %v%% of the tissue's intensity", seen)
	}
}

func checkMarkup(p page) {
	const markup = `</script><!--<b id="injected">&amp;"'</b>`
	r := unplaced(2)
	r.info.Source, r.info.Acquisition, r.info.Notes = markup, markup, []string{markup}
	r.info.Header = strings.Replace(fullHeader, "SIEMENS", "<![CDATA["+markup+"]]>", 1)
	p.open(exported(p.t, "html", r, Options{}))
	p.wantText("name", markup)
	p.wantText("notes", markup)
	p.wantText("facts", markup+" · "+markup)
	if !eval[bool](p, "$('injected') === null && $('draws').hidden && currentFrame().letters.Left === ''") {
		p.t.Error("the page has an element from the header, draws or orientation letters")
	}
}

func checkSeries(p page) {
	p.open(exported(p.t, "html", dynamic(), Options{}))
	p.do(chromedp.KeyEvent(kb.ArrowRight))
	p.wantText("time-value", "2 / 2")
	p.do(chromedp.SendKeys(chromedp.CSS("#series"), kb.ArrowDown))
	p.wantText("ranking", "contrast 2")
}

func checkFlattenedDraws(p page) {
	r := newFake(slab(axial, 1))
	r.info.Draws = 2
	var corners [2]struct{ Image, Uncertainty, Draw float64 }
	for i := range corners {
		p.open(exported(p.t, "html", r, Options{Flatten: i == 1}))
		corners[i] = eval[struct{ Image, Uncertainty, Draw float64 }](p, `{ const p = pixels(currentFrame());
			({ Image: p.image[0], Uncertainty: p.uncertainty[0], Draw: draws(p.frame)[0][0] }) }`)
	}
	if flat := corners[1]; flat.Image < corners[0].Image+5 || math.Abs(flat.Image+flat.Uncertainty-flat.Draw) > 0.1 {
		p.t.Errorf("flattening took the dark corner from %+v to %+v", corners[0], flat)
	}
}
