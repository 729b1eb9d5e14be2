// Package regression keeps the regression of t on x for one window of rows, at a cost per row that
// does not grow with the window, and a reference model of the key's normal rows.
package regression

import (
	"fmt"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// Limits on a model's size. Time and memory grow with the square of its columns.
const (
	MaxInputs = 100
	MaxOrder  = 20
	// maxColumns lowers the highest order when there are many inputs.
	maxColumns = 128
	// maxRequiredColumns is the most that MinOrder may require.
	maxRequiredColumns = 256
)

// Config is what a user can choose.
type Config struct {
	Window window.Policy
	Basis  evidence.Basis
	Period float64 // of the Fourier basis, in units of x; 0 is the rows' range
	// InputBases, if set, has one entry for each input, and replaces Basis and Period.
	InputBases         []InputBasis
	MinOrder, MaxOrder int
	Settings           evidence.Settings
	KeepOutliers       bool
}

// InputBasis is the basis of one input, and its period if it is a Fourier basis.
type InputBasis struct {
	Basis  evidence.Basis
	Period float64
}

func (c *Config) inputBasis(input int) InputBasis {
	if len(c.InputBases) > 0 {
		return c.InputBases[input]
	}
	return InputBasis{c.Basis, c.Period}
}

// CheckInputs returns an error if a model cannot have inputCount inputs.
func (c *Config) CheckInputs(inputCount int) error {
	if inputCount < 1 || inputCount > MaxInputs {
		return fmt.Errorf("has %d inputs, and must have from 1 to %d", inputCount, MaxInputs)
	}
	if len(c.InputBases) > 0 && inputCount != len(c.InputBases) {
		return fmt.Errorf("has %d inputs, where model.basis or model.period is set by name for %d; each expression must yield one number",
			inputCount, len(c.InputBases))
	}
	if columnCount := c.countColumnsPerOrder(inputCount) * c.MinOrder; columnCount > maxRequiredColumns {
		return fmt.Errorf("has %d inputs, which at min_order %d need %d weights; the limit is %d",
			inputCount, c.MinOrder, columnCount, maxRequiredColumns)
	}
	return nil
}

func (c *Config) countColumnsPerOrder(inputCount int) (count int) {
	for input := range inputCount {
		count += c.inputBasis(input).Basis.PerOrder()
	}
	return count
}

// computeMaxOrder returns the highest order tried with inputCount inputs.
func (c *Config) computeMaxOrder(inputCount int) int {
	if inputCount == 1 {
		return c.MaxOrder
	}
	return min(c.MaxOrder, max(maxColumns/c.countColumnsPerOrder(inputCount), c.MinOrder, 1))
}

// computeWidth returns the width of a factor: the intercept, the columns and t.
func (c *Config) computeWidth(inputCount int) int {
	return c.countColumnsPerOrder(inputCount)*c.computeMaxOrder(inputCount) + 2
}
