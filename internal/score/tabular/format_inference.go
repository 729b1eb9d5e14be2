package tabular

import (
	"cmp"
	"fmt"
	"slices"
)

// inferFormats determines each column's decimal separator and date format. It reads past the sample
// only while a column in use is ambiguous: at most to the end of a file, or MaxLookahead of a pipe.
func (r *Reader) inferFormats() error {
	if err := r.rewind(false); err != nil {
		return err
	}
	for _, c := range r.Columns {
		c.numbers.decimalSeparator, c.dates.format = r.options.DecimalSeparator, r.options.DateFormat
	}
	for rowCount := 0; !r.source.isBufferFull(); rowCount++ {
		if rowCount > 0 && rowCount%sampleRowCount == 0 && !r.hasAmbiguousColumn() {
			break
		}
		row, err := r.readRawRow()
		if err != nil {
			break // ReadRow returns the error when it reaches this row
		}
		for i, c := range r.Columns {
			if c.Use == Time && (rowCount < sampleRowCount || c.dates.isAmbiguous()) {
				c.dates.observe(r.Cell(&row, i), row.Line)
			}
			if !r.IsJSON && c.holdsNumbers() && c.numbers.decimalSeparator == 0 {
				c.numbers.observe(r.Cell(&row, i), row.Line)
			}
		}
	}
	return r.resolveFormats()
}

func (r *Reader) resolveFormats() error {
	common := r.findCommonDecimalSeparator()
	for _, c := range r.Columns {
		c.numbers.decimalSeparator = cmp.Or(c.numbers.decimalSeparator, common)
		if err := c.numbers.resolve(r.Separator); err != nil && c.Use != Empty {
			return fmt.Errorf("line %d: %w", c.numbers.ambiguousLine, c.wrapError(err))
		}
		if c.Use != Time {
			continue
		}
		if err := c.dates.resolve(c.parseSampleNumbers()); err != nil {
			return fmt.Errorf("line %d: %w", cmp.Or(c.dates.ambiguousLine, r.firstDataLine), c.wrapError(err))
		}
	}
	return nil
}

// hasAmbiguousColumn reports whether a later row could change how a column in use is parsed. That
// includes a column of integers, in which a later 1.194 may be a thousand times too small.
func (r *Reader) hasAmbiguousColumn() bool {
	common := r.findCommonDecimalSeparator()
	return slices.ContainsFunc(r.Columns, func(c *Column) bool {
		if c.Use == Time {
			return c.dates.isAmbiguous()
		}
		return c.Use == Number && !r.IsJSON && c.numbers.decimalSeparator == 0 && common == 0
	})
}

// findCommonDecimalSeparator returns the separator on which all columns with a known one agree, or 0.
func (r *Reader) findCommonDecimalSeparator() (common byte) {
	for _, c := range r.Columns {
		own := c.numbers.decimalSeparator
		if own != 0 && common != 0 && own != common {
			return 0
		}
		common = cmp.Or(common, own)
	}
	return common
}

func (c *Column) holdsNumbers() bool { return c.Use == Number || c.Use != Text && c.Kind == Number }

func (c *Column) wrapError(err error) error { return fmt.Errorf("column %s: %w", quote(c.Name), err) }
