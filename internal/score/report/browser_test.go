package report

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// openInChromium loads a page from a file, and returns a function that evaluates JavaScript in it.
func openInChromium(t *testing.T, page string) func(script string, result any) {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	path := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(path, []byte(page), 0o600))

	ctx, stopTimer := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(stopTimer)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium), chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(time.Minute), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
	})...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("file://"+path)))
	return func(script string, result any) {
		t.Helper()
		encoded, err := chromedp.Run(ctx, chromedp.Evaluate[[]byte](script))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(encoded, result))
	}
}

func TestPageInChromium(t *testing.T) {
	const markup = `</title></pre></svg><script>document.title=1</script><img src=x.png>"'&amp;`
	const rowCount = 30_000
	keys := []string{"quiet", markup, "mild"}
	// These alerts are on values inside the normal range, which aggregation alone would hide.
	scores := map[int]float64{6_001: 9, 15_001: 12, 24_001: 7, 10_001: 6}
	evaluate := openInChromium(t, renderPage(t, collectRows(t, identityModel, true, rowCount, func(i int) testRow {
		if score := scores[i]; score > 0 {
			return testRow{key: keys[i%3], score: score, labelled: true}
		}
		wave := math.Sin(float64(i) / 20)
		return testRow{key: keys[i%3], x: wave, t: wave}
	}), identityModel, markup))
	queryTexts := func(selector string) (texts []string) {
		evaluate(`[...document.querySelectorAll('`+selector+`')].map(e => e.textContent)`, &texts)
		return texts
	}

	t.Run("keys are ranked by peak score", func(t *testing.T) {
		assert.Equal(t, []string{markup, "mild", "quiet"}, queryTexts(".ranking td:nth-child(2)"))
		assert.Equal(t, []string{markup, "mild", "quiet"}, queryTexts(".key h2"))
	})
	t.Run("users' text is escaped and no resource is referenced", func(t *testing.T) {
		assert.Empty(t, queryTexts(`script, img, link, image, [src], [href]:not([href^="#"])`))
		assert.Equal(t, []string{markup, markup}, queryTexts("pre, .rejected li"))
		assert.Equal(t, []string{markup + " in " + markup + " · connect-evidence"}, queryTexts("title"))
	})
	t.Run("each chart is drawn with its labels in view", func(t *testing.T) {
		var drawn []string
		evaluate(`[...document.querySelectorAll('#key-1 figure')].filter(figure => {
			const box = figure.querySelector('svg').getBoundingClientRect()
			const labels = [...figure.querySelectorAll('svg text')].map(e => e.getBoundingClientRect())
			return box.width > 300 && box.height > 150 && box.right <= innerWidth && labels.length >= 4 &&
				labels.every(l => l.left >= box.left - 1 && l.right <= box.right + 1) &&
				figure.querySelector('path[style*="stroke:#1F77D0"]').getTotalLength() > 150
		}).map(figure => figure.classList[0])`, &drawn)
		assert.Equal(t, []string{"overview", "ratio", "curve", "close-up", "close-up", "close-up", "evidence", "complexity", "coverage"}, drawn)
	})
	t.Run("aggregation hides no alert", func(t *testing.T) {
		var positions []float64
		evaluate(`(() => {
			const chart = document.querySelector('#key-1 .overview')
			const data = chart.querySelector('path[style*="stroke:#2B3440"]').getBBox()
			const markers = chart.querySelector('path[style*="stroke:#D9263C"]')
			if (getComputedStyle(markers).strokeLinecap != 'round') return []
			return [...markers.getAttribute('d').matchAll(/M([\d.]+)/g)].map(m => (m[1] - data.x) / data.width)
		})()`, &positions)
		require.Len(t, positions, 3)
		assert.InDeltaSlice(t, []float64{0.2, 0.5, 0.8}, positions, 0.005)
	})
}
