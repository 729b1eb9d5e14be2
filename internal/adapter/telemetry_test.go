package adapter

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWarningsAreRateLimited(t *testing.T) {
	var timestamps []string
	for i := range 500 {
		timestamps = append(timestamps, formatPoint(i, 1_700_000_000+i))
	}
	for _, c := range []struct {
		config, expected string
		bodies           []string
	}{
		{"{}", "x (this.x) is missing", slices.Repeat([]string{"{}"}, 500)},
		{"t: this.typo", "t (this.typo) has not appeared", generateSineMessages(6, 500, 1, 1)},
		{"t: this.typo", "t (this.typo) has not appeared", generateSineMessages(6, 3, 1, 1)},
		{"timestamp: this.time", "a field x, which is unused", generateSineMessages(6, 500, 1, 1)},
		{"{}", "non-decreasing Unix timestamps", timestamps},
		{"{key: this.k, max_keys: 5}", "more keys than max_keys", generateSineMessages(6, 500, 500, 1)},
	} {
		s := newStreamProcessor(t, c.config)
		for _, body := range c.bodies {
			s.processBodies(body)
		}
		s.close()
		assert.Equal(t, 1, strings.Count(s.log.String(), c.expected), s.log.String())
	}
	s := newStreamProcessor(t, "{}")
	s.processBodies(generateSineMessages(6, 500, 1, 1)...)
	s.close()
	assert.Empty(t, s.log.String())
}
