package report

// The size of a scatter's grid, which has about one cell per marker.
const scatterColumns, scatterRows = 200, 110

// scatter is a two-dimensional histogram.
type scatter struct {
	x, y         interval
	normalCounts [scatterColumns][scatterRows]uint32
	hasAnomaly   [scatterColumns][scatterRows]bool
	outsideCount int
}

// addPoint puts an anomaly outside the ranges into the nearest cell.
func (s *scatter) addPoint(at xy, isAnomalous bool) {
	isInside := s.x.contains(at.x) && s.y.contains(at.y)
	if !isInside {
		s.outsideCount++
	}
	column, row := s.x.findBin(at.x, scatterColumns), s.y.findBin(at.y, scatterRows)
	if isAnomalous {
		s.hasAnomaly[column][row] = true
	} else if isInside {
		s.normalCounts[column][row]++
	}
}

// listCells returns the centre of each cell for which include reports true.
func (s *scatter) listCells(include func(column, row int) bool) (centres []xy) {
	for column := range scatterColumns {
		for row := range scatterRows {
			if include(column, row) {
				centres = append(centres, xy{s.x.interpolate((float64(column) + 0.5) / scatterColumns), s.y.interpolate((float64(row) + 0.5) / scatterRows)})
			}
		}
	}
	return centres
}
