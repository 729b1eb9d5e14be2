package score

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// generateTurbineCSV returns a CSV file in which each site has a noisy power curve.
func generateTurbineCSV(rows, sites int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	text := []byte("time,site,wind,power\n")
	for i := range rows {
		wind := 3 + 11*random.Float64()
		power := 2000/(1+math.Exp((8.5-wind)/1.5)) + 50*random.NormFloat64()
		text = fmt.Appendf(text, "%d,site-%d,%.2f,%.1f\n", 1_700_000_000+60*(i/sites), i%sites, wind, power)
	}
	return text
}

func BenchmarkMillionRows(b *testing.B) {
	for _, sites := range []int{1, 10_000} {
		file := generateTurbineCSV(1_000_000, sites)
		for _, o := range []options{{format: formatJSONL}, {format: formatCSV}, {reportPath: filepath.Join(b.TempDir(), "report.html")}} {
			o.key, o.x, o.t, o.timestamp = "site", repeatedFlag{"wind"}, "power", "time"
			b.Run(fmt.Sprintf("keys=%d/%s", sites, cmp.Or(o.format, "report")), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, run(b.Context(), &o, streams{bytes.NewReader(file), io.Discard, io.Discard}))
				}
			})
		}
	}
}
