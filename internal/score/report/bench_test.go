package report

import "testing"

// BenchmarkPageOfShortKeys has the most charts per row, and so the largest share of drawing.
func BenchmarkPageOfShortKeys(b *testing.B) {
	for b.Loop() {
		c := collectRows(b, identityModel, true, 100*maxChartedKeys, func(i int) testRow {
			return testRow{key: string(rune('A' + i%maxChartedKeys)), x: float64(i % 97), t: float64(i%97 + i%7)}
		})
		renderPage(b, c, identityModel, "power")
	}
}
