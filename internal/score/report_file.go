package score

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
	"github.com/connect-evidence/connect-evidence/internal/score/report"
)

// validateReportPath fails before any row is scored, and protects the files that the command reads.
func (j *job) validateReportPath(in io.Reader) error {
	target, err := os.Stat(j.reportPath)
	if err != nil {
		_, err = os.Stat(filepath.Dir(j.reportPath))
		return err
	}
	config, _ := os.Stat(j.configPath)
	var input os.FileInfo
	if file, ok := in.(*os.File); ok {
		input, _ = file.Stat()
	}
	switch {
	case target.IsDir():
		return fmt.Errorf("%s is a directory", j.reportPath)
	case os.SameFile(target, input) || os.SameFile(target, config):
		return fmt.Errorf("%s would overwrite an input", j.reportPath)
	}
	return nil
}

// loadModelZone returns the zone of model.timezone, or nil if that is not set.
func (j *job) loadModelZone() *time.Location {
	name, ok := pipelineconfig.Lookup(j.settings["model"], "timezone").(string)
	if !ok {
		return nil
	}
	zone, _ := time.LoadLocation(os.ExpandEnv(name)) // the processor has validated it
	return zone
}

// selectDisplayZone returns the model's time zone, or else the UTC offset of the file's timestamps.
func (j *job) selectDisplayZone() *time.Location {
	if zone := j.loadModelZone(); zone != nil {
		return zone
	}
	if c := j.findColumn("timestamp"); c != nil {
		return c.Zone()
	}
	return time.UTC
}

func (j *job) writeReport() error {
	config, err := encodeProcessorYAML(j.settings)
	if err != nil {
		return err
	}
	run := report.Run{
		File: filepath.Base(j.inputName()), Key: j.settings.describeField("key"), Target: j.settings.describeField("t"),
		Inputs: j.settings.listInputNames(), IsTimeSeries: j.isTimeSeries(),
		Coverage: j.scorer.Config().Coverage, Config: config, Model: j.scorer.Evidence,
		Stats: j.summary.listStats(), Warnings: j.summary.warnings, Rejections: j.summary.rejections,
	}
	if j.settings["timestamp"] != nil {
		run.Zone = j.selectDisplayZone()
	}
	var page bytes.Buffer
	if err := j.collector.WritePage(&page, run); err != nil {
		return err
	}
	return os.WriteFile(j.reportPath, page.Bytes(), 0o666)
}
