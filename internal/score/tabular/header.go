package tabular

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// separators are in order of preference. The comma is last, because it also occurs inside numbers.
const separators = "\t;|,"

// inferSeparator returns the separator that yields the most numbers and dates, and the sample's rows.
func inferSeparator(sample []string) (separator rune, rows []Row) {
	var bestRank []int
	for _, candidate := range separators {
		candidateRows := splitSample(sample, candidate)
		var valueCount, cellCount int
		for _, row := range candidateRows[:min(len(candidateRows), maxHeaderRow)] {
			valueCount += countValues(row.cells)
			cellCount += min(len(row.cells), 2)
		}
		rank := []int{valueCount, cellCount}
		if slices.Compare(rank, bestRank) > 0 {
			bestRank, separator, rows = rank, candidate, candidateRows
		}
	}
	return separator, rows
}

func splitSample(sample []string, separator rune) (rows []Row) {
	records := recordReader{lines: newSliceLineReader(sample), separator: separator}
	for {
		row, err := records.readRow()
		if err != nil {
			return rows
		}
		rows = append(rows, row)
	}
}

// findHeader returns the column names and the index of the first data row. The header is the row above
// the data with the most expected names, or else with the most names; a title has fewer.
func findHeader(rows []Row, expectedNames []string) (names []string, firstDataRow int, err error) {
	candidates := rows[:min(len(rows), maxHeaderRow)]
	var widths, valueCounts []int
	for _, row := range candidates {
		widths = append(widths, trimmedWidth(row.cells))
		valueCounts = append(valueCounts, countValues(row.cells))
	}
	width, typicalValueCount := findMode(widths), max(findMode(valueCounts), 1)

	header, bestRank := -1, []int{0, 1}
	for i, row := range candidates {
		matchCount := countMatches(row.cells, expectedNames)
		if widths[i] >= width && valueCounts[i] >= typicalValueCount && matchCount == 0 {
			break
		}
		nameCount := countNames(row.cells) - valueCounts[i]
		rank := []int{matchCount, nameCount}
		if slices.Compare(rank, bestRank) >= 0 && (nameCount > 1 || len(row.cells) >= width) {
			header, bestRank = i, rank
		}
	}
	if header < 0 {
		firstDataRow = slices.IndexFunc(candidates, func(row Row) bool { return len(row.cells) >= width })
		return nameColumns(make([]string, width)), firstDataRow, wrapRowError(candidates[firstDataRow])
	}
	cells := candidates[header].cells
	return nameColumns(cells[:max(widths[header], min(width, len(cells)))]), header + 1, wrapRowError(candidates[header])
}

func wrapRowError(row Row) error {
	if row.Err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", row.Line, row.Err)
}

// nameColumns numbers the columns whose name is empty or a duplicate.
func nameColumns(cells []string) []string {
	names, isUsed := make([]string, len(cells)), map[string]bool{}
	for i, name := range cells {
		if name == "" {
			name = fmt.Sprintf("column%d", i+1)
		}
		for isUsed[name] {
			name = fmt.Sprintf("%s_%d", name, i+1)
		}
		names[i], isUsed[name] = name, true
	}
	return names
}

func countValues(cells []string) (count int) {
	for _, cell := range cells {
		if kind := classifyCell(cell); kind == Number || kind == Time {
			count++
		}
	}
	return count
}

func countNames(cells []string) int {
	names := map[string]bool{}
	for _, cell := range cells {
		if classifyCell(cell) == Text && strings.ContainsFunc(cell, unicode.IsLetter) {
			names[cell] = true
		}
	}
	return len(names)
}

func countMatches(cells, expectedNames []string) (count int) {
	isPresent := map[string]bool{}
	for _, cell := range cells {
		isPresent[foldName(cell)] = true
	}
	for _, name := range expectedNames {
		if folded := foldName(name); folded != "" && isPresent[folded] {
			count++
		}
	}
	return count
}

// findMode returns the most frequent value, or the largest of those that tie.
func findMode(values []int) (mode int) {
	counts := map[int]int{}
	for _, v := range values {
		counts[v]++
		if counts[v] > counts[mode] || counts[v] == counts[mode] && v > mode {
			mode = v
		}
	}
	return mode
}
