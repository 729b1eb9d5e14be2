package tabular

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkReadRow(b *testing.B) {
	for name, row := range map[string]string{
		"plain":   "north,2024-01-31T22:30:00Z,1234.5\n",
		"german":  "\"north\";31.01.2024 22:30;1234,5\r\n",
		"us":      "north,1/31/2024 10:30:00 PM,\"1,234.5\"\r\n",
		"compact": "north,20240131223000,1234\n",
	} {
		header := "site,time,power\n"
		if strings.Contains(row, ";") {
			header = strings.ReplaceAll(header, ",", ";")
		}
		b.Run(name, func(b *testing.B) {
			r, err := Open(strings.NewReader(header+strings.Repeat(row, b.N)), Options{})
			require.NoError(b, err)
			for _, c := range r.Columns {
				c.Use = columnUses[c.Name]
			}
			require.NoError(b, r.Start())
			for range b.N {
				if row, err := r.ReadRow(); err != nil || row.Err != nil {
					b.Fatal(err, row.Err)
				}
			}
		})
	}
}
