package corpus

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// FoldCount is the number of cross-validation folds.
const FoldCount = 5

// kpiGroups lists the KPI series by the system that they appear to measure. The rest are one group.
var kpiGroups = [][]string{
	{"54350a12", "ab216663", "c02607e8", "e0747cad"}, {"0efb375b", "301c70d8", "da10a69f"}, {"57051487"}, {"a8c06b47"},
}

// findGroup returns what a series has in common with those related to it: a machine or a service.
func findGroup(corpusName, seriesName string) string {
	directory, file := path.Split(seriesName)
	switch corpusName {
	case SMD:
		machine, _, _ := strings.Cut(file, "_")
		return machine
	case KPI:
		for _, group := range kpiGroups {
			if slices.Contains(group, file) {
				return group[0]
			}
		}
	case NAB:
		// These two directories collect unrelated systems.
		if directory == "realKnownCause/" || directory == "realAWSCloudwatch/" {
			return file
		}
		return strings.NewReplacer("NoAnomaly", "", "WithAnomaly", "").Replace(directory)
	}
	return directory
}

// AssignFolds returns the fold of each series. Groups stay whole, and go largest first to the fold
// with the fewest rows.
func (c *Corpus) AssignFolds() []int {
	groupRowCounts := map[string]int{}
	for _, s := range c.Series {
		groupRowCounts[s.Group] += len(s.Values)
	}
	groups := slices.SortedFunc(maps.Keys(groupRowCounts), func(a, b string) int {
		return cmp.Or(groupRowCounts[b]-groupRowCounts[a], cmp.Compare(a, b))
	})
	foldRowCounts, groupFolds := make([]int, FoldCount), map[string]int{}
	for _, group := range groups {
		fold := slices.Index(foldRowCounts, slices.Min(foldRowCounts))
		groupFolds[group] = fold
		foldRowCounts[fold] += groupRowCounts[group]
	}
	folds := make([]int, len(c.Series))
	for i, s := range c.Series {
		folds[i] = groupFolds[s.Group]
	}
	return folds
}
