package calibration

import (
	"fmt"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/packed"
)

// Snapshot is the stored form of a Calibration.
type Snapshot struct {
	Noise           model.NoiseSnapshot   `cbor:"1,keyasint"`
	Stretch         packed.Slice[float64] `cbor:"2,keyasint"`
	RowCount        int64                 `cbor:"3,keyasint"`
	RecentExcess    ewma.Snapshot         `cbor:"4,keyasint"`
	Product         ewma.Snapshot         `cbor:"5,keyasint"`
	RecentSquare    ewma.Snapshot         `cbor:"6,keyasint"`
	ExcessSquare    ewma.Snapshot         `cbor:"7,keyasint"`
	VolatilitySlope float64               `cbor:"8,keyasint"`
}

// Snapshot returns the stored form of c, which aliases it.
func (c *Calibration) Snapshot() *Snapshot {
	v := &c.volatility
	return &Snapshot{
		Noise: c.noise.Snapshot(), Stretch: c.stretch[:], RowCount: c.rowCount,
		RecentExcess: v.recent.Snapshot(), Product: v.product.Snapshot(),
		RecentSquare: v.recentSquare.Snapshot(), ExcessSquare: v.excessSquare.Snapshot(), VolatilitySlope: v.slope,
	}
}

// Restore validates s and sets c to it.
func (c *Calibration) Restore(s *Snapshot) error {
	noise, err := s.Noise.Restore()
	if err != nil {
		return err
	}
	if len(s.Stretch) != len(knots) || s.RowCount < 0 {
		return fmt.Errorf("calibration has %d knots and %d rows, expected %d knots", len(s.Stretch), s.RowCount, len(knots))
	}
	*c = Calibration{
		noise: noise, stretch: [len(knots)]float64(s.Stretch), rowCount: s.RowCount,
		volatility: volatility{
			recent: s.RecentExcess.Restore(), product: s.Product.Restore(),
			recentSquare: s.RecentSquare.Restore(), excessSquare: s.ExcessSquare.Restore(), slope: s.VolatilitySlope,
		},
	}
	return nil
}
