package stateadmin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/connect-evidence/connect-evidence/internal/state"
)

func runExport(c *cli.Context) error {
	from, args, err := parseLocation(c, 0)
	if err != nil {
		return err
	}
	if len(args) != 1 {
		return newUsageError(c)
	}
	backupPath := args[0]
	if _, err := os.Lstat(backupPath); err == nil {
		return fmt.Errorf("%s exists; export writes only a new file", backupPath)
	}
	source, err := from.open(c.Context, readOnly)
	if err != nil {
		return err
	}
	defer source.Close()
	recordCount, err := exportStore(c.Context, source, backupPath)
	if err == nil {
		_, err = fmt.Fprintf(c.App.Writer, "Records exported: %d\n", recordCount)
	}
	return err
}

// exportStore writes to a temporary file, so that an interrupted export leaves no partial backup at path.
func exportStore(ctx context.Context, source state.Store, path string) (int, error) {
	partitions, err := source.Partitions(ctx)
	if err != nil {
		return 0, err
	}
	partitionNames := map[string]string{}
	for _, partition := range partitions {
		partitionNames[partition] = partition
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return 0, err
	}
	defer os.Remove(temporary.Name())
	if err := temporary.Close(); err != nil {
		return 0, err
	}
	target, err := state.OpenFileStore(temporary.Name(), true)
	if err != nil {
		return 0, err
	}
	recordCount, err := copyPartitions(ctx, source, target, partitionNames)
	if err := errors.Join(err, target.Close()); err != nil {
		return 0, err
	}
	return recordCount, os.Rename(temporary.Name(), path)
}

// copyPartitions copies each key of partitionNames in source to its value in target.
func copyPartitions(ctx context.Context, source, target state.Store, partitionNames map[string]string) (recordCount int, err error) {
	for _, partition := range slices.Sorted(maps.Keys(partitionNames)) {
		count, err := state.CopyPartition(ctx, source, partition, target, partitionNames[partition])
		if err != nil {
			return 0, err
		}
		recordCount += count
	}
	return recordCount, nil
}

func runImport(c *cli.Context) error {
	to, args, err := parseLocation(c, 1)
	if err != nil {
		return err
	}
	if len(args) != 1 {
		return newUsageError(c)
	}
	source, err := location{path: args[0]}.open(c.Context, readOnly)
	if err != nil {
		return err
	}
	defer source.Close()
	plan, err := planImport(c.Context, source, to)
	if err != nil {
		return err
	}
	target, err := to.open(c.Context, createIfMissing)
	if err != nil {
		return err
	}
	defer target.Close()
	if err := checkNoOwner(c.Context, target, append(plan.groups, to.consumerGroup())...); err != nil {
		return err
	}
	if err := prepareTopic(c.Context, target, plan.partitionCount, plan.maxRecordBytes); err != nil {
		return err
	}
	recordCount, err := copyPartitions(c.Context, source, target, plan.partitionNames)
	if err == nil {
		_, err = fmt.Fprintf(c.App.Writer, "Records imported: %d\n", recordCount)
	}
	return err
}

// importPlan is what a target needs in order to hold a backup.
type importPlan struct {
	partitionNames                 map[string]string // from the backup's to the target's
	groups                         []string
	partitionCount, maxRecordBytes int
}

func planImport(ctx context.Context, source state.Store, to location) (*importPlan, error) {
	plan := &importPlan{partitionNames: map[string]string{}, partitionCount: 1}
	err := state.Walk(ctx, source, func(partition string, record state.Record) {
		plan.partitionNames[partition] = partition
		plan.maxRecordBytes = max(plan.maxRecordBytes, len(partition)+len(record.Name)+len(record.Value))
	})
	if err != nil {
		return nil, err
	}
	targetGroup := to.consumerGroup()
	for _, partition := range slices.Sorted(maps.Keys(plan.partitionNames)) {
		if partition == state.Unpartitioned {
			continue
		}
		if _, _, _, hasGroup := state.ParsePartition(partition); !hasGroup && targetGroup != "" {
			plan.partitionNames[partition] = targetGroup + ":" + partition // from a format 1 file
		}
		group, _, number, hasGroup := state.ParsePartition(plan.partitionNames[partition])
		if !hasGroup && to.topic != "" {
			return nil, fmt.Errorf("partition %q of the backup has no consumer group; give --config, whose consumer_group it then gets", partition)
		}
		if !slices.Contains(plan.groups, group) {
			plan.groups = append(plan.groups, group)
		}
		plan.partitionCount = max(plan.partitionCount, int(number)+1)
	}
	if targetGroup != "" && len(plan.groups) > 0 && !slices.Contains(plan.groups, targetGroup) {
		return nil, fmt.Errorf("the backup has the state of the consumer groups %q, which a pipeline with consumer_group %q would not load", plan.groups, targetGroup)
	}
	return plan, nil
}
