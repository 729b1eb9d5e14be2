package state

import (
	"github.com/connect-evidence/connect-evidence/internal/calibration"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	v1 "github.com/connect-evidence/connect-evidence/internal/state/v1"
)

// migrateV1 converts the body of a key's record from format 1 to the current format.
func migrateV1(body []byte) ([]byte, error) {
	key, err := v1.DecodeKey(body)
	if err != nil {
		return nil, err
	}
	migrateModel := migrateRegression
	if key.Series != nil {
		migrateModel = migrateTimeSeries
	}
	sections := detect.Sections{}
	settings, err := migrateModel(key, sections)
	if err != nil {
		return nil, err
	}
	if key.Scoring != nil {
		sections[detect.CalibrationSection] = migrateCalibration(&key.Scoring.Calibration)
		migrateScorer(key, sections)
	}
	return MarshalBody(&keyBody[any]{
		Inputs: key.Inputs, Settings: MarshalBody(settings), LastEventTime: key.LastEventTime, LastUsedTime: key.LastUsedTime, Sections: sections,
	}), nil
}

func migratePolicy(p *v1.WindowPolicy) model.PolicySnapshot {
	return model.PolicySnapshot{Kind: uint8(p.Kind), Size: p.Size, MinSize: p.MinSize, Duration: p.Duration, HalfLife: p.HalfLife}
}

func migrateCalibration(c *v1.Calibration) *calibration.Snapshot {
	noise := model.NoiseSnapshot{Size: c.Size, Square: c.Square, RowWeight: c.RowWeight}
	for _, size := range c.BinSizes {
		noise.Bins = append(noise.Bins, ewma.Snapshot(size))
	}
	return &calibration.Snapshot{
		Noise: noise, Stretch: c.Stretch, RowCount: c.RowCount, RecentExcess: c.RecentExcess, Product: c.Product,
		RecentSquare: c.RecentSquare, ExcessSquare: c.ExcessSquare, VolatilitySlope: c.VolatilitySlope,
	}
}
