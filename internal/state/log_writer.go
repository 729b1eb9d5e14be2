package state

// logRecordBytes is the size at which a log record ends and the next starts.
const logRecordBytes = 16 << 10

// logWriter appends to one partition's log, and deletes its oldest records.
type logWriter struct {
	snapshotter *Snapshotter
	batch       *recordBatch

	live         []*liveLog // oldest first; the last is open while entries is not empty
	entries      []byte
	nextSequence uint64

	rotationKey    string // the last that got a snapshot by rotation
	rotationBudget int64  // bytes of snapshots that logged rows have paid for
}

// liveLog is a log record in the store.
type liveLog struct {
	sequence uint64
	keyCount int // of the keys whose firstLog it is
}

// restore continues the log of c, and returns the live record of each saved one.
func (l *logWriter) restore(c *contents) map[*savedLog]*liveLog {
	logs := make(map[*savedLog]*liveLog, len(c.logs))
	for _, saved := range c.logs {
		logs[saved] = &liveLog{sequence: saved.sequence}
		l.live = append(l.live, logs[saved])
		l.rotationKey, l.rotationBudget = saved.RotationKey, saved.RotationBudget
	}
	l.nextSequence = c.nextSequence
	return logs
}

// append adds an entry, as for appendLogEntry, and returns the record that has it.
func (l *logWriter) append(key string, rows []byte) *liveLog {
	if len(l.entries)+len(rows) > logRecordBytes {
		l.closeRecord()
	}
	if len(l.entries) == 0 {
		l.live = append(l.live, &liveLog{sequence: l.nextSequence})
		l.nextSequence++
	}
	l.entries = appendLogEntry(l.entries, key, rows)
	return l.live[len(l.live)-1]
}

func (l *logWriter) closeRecord() {
	if len(l.entries) == 0 {
		return
	}
	name := formatLogName(l.snapshotter.identity, l.live[len(l.live)-1].sequence)
	l.batch.put(Record{name, encodeValue(name, &logBody{
		Inputs: l.snapshotter.inputs, Settings: l.snapshotter.stepSettings, Entries: l.entries,
		RotationKey: l.rotationKey, RotationBudget: l.rotationBudget,
	})})
	l.entries = l.entries[:0]
}

// flush puts the open record in the batch, and deletes the records before the oldest that a key needs.
// Later ones stay, since their entries may discard rows in that one.
func (l *logWriter) flush() {
	l.closeRecord()
	for len(l.live) > 0 && l.live[0].keyCount == 0 {
		l.batch.put(Record{Name: formatLogName(l.snapshotter.identity, l.live[0].sequence)})
		l.live = l.live[1:]
	}
}
