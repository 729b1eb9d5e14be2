package main

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// formatFigure keeps three significant digits, which is more than a timing has.
func formatFigure(v float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", v), 64)
	return humanize.Commaf(rounded)
}

func formatInt(n int) string { return humanize.Comma(int64(n)) }

func formatRatio(ratio float64) string { return formatFigure(ratio) + "×" }

func formatMicros(seconds float64) string { return formatFigure(seconds*1e6) + " µs" }

func formatMillis(d time.Duration) string { return formatFigure(d.Seconds()*1e3) + " ms" }

func formatMegabytes(bytes float64) string { return formatFigure(math.Round(bytes/1e6)) + " MB" }
