package detect

import (
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/timeseries"
)

// TimeSeriesConfig is the config of the time-series model.
type TimeSeriesConfig = timeseries.Config

type timeSeriesConfigSnapshot = timeseries.ConfigSnapshot

func newTimeSeriesModel(config *TimeSeriesConfig) model.Model { return timeseries.New(*config) }
