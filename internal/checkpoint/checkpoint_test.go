package checkpoint

import (
	"context"
	"encoding/hex"
	"errors"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/state"
)

const identity = "default/eff3b3a3aa5c19da"

// fakeSnapshotter has one stored checkpoint and no keys.
type fakeSnapshotter struct {
	Snapshotter
	checkpoint []byte
}

func (fakeSnapshotter) Identity() string { return identity }

func (fakeSnapshotter) Drop(string) {}

func (f fakeSnapshotter) Load(context.Context, state.Store, string, func(error)) (state.Record, error) {
	return state.Record{Name: identity, Value: f.checkpoint}, nil
}

type fakeOrigin struct{ Origin }

func (fakeOrigin) Partition() string { return "group:readings/0" }

func restoreCheckpoint(t *testing.T, value []byte) (s *PartitionedState, position Position, reported error) {
	s = NewPartitionedState(fakeSnapshotter{checkpoint: value}, StoreConfig{}, func(err error) { reported = err }, nil)
	position, err := s.Restore(t.Context(), nil, fakeOrigin{})
	require.NoError(t, err)
	return s, position, reported
}

func decodeHex(t *testing.T, text string) []byte {
	value, err := hex.DecodeString(text)
	require.NoError(t, err)
	return value
}

func TestVersion1CheckpointIsRestored(t *testing.T) {
	_, position, reported := restoreCheckpoint(t, decodeHex(t, "4345565301000102000000000000000000000000000080897aa312e262"))
	require.NoError(t, reported)
	topicID, timestamp := [16]byte{1, 2}, time.Now().Add(-time.Hour).UnixMilli()
	assert.True(t, position.Covers(topicID, 999_999, 7, timestamp))
	assert.False(t, position.Covers(topicID, 1_000_000, 7, timestamp))
}

func TestVersion2CheckpointMatchesGoldenRecord(t *testing.T) {
	const golden = "434556530200a4015001020000000000000000000000000000021a000f42400307041b0000018bcfe568004bbf4fa3"
	expected := Position{TopicID: [16]byte{1, 2}, Offset: 1_000_000, LeaderEpoch: 7, MaxTimestamp: 1_700_000_000_000}
	assert.Equal(t, golden, hex.EncodeToString(encodePosition(identity, expected)))
	_, position, reported := restoreCheckpoint(t, decodeHex(t, golden))
	require.NoError(t, reported)
	assert.Equal(t, expected, position)
}

func TestOnlyNewerCheckpointIsNotOverwritten(t *testing.T) {
	for expected, value := range map[error][]byte{
		state.ErrUnsupportedVersion: state.EncodeRecord(nil, identity, recordVersion+1, nil),
		state.ErrCorrupt:            state.EncodeRecord(nil, identity, recordVersion, []byte{0xff}),
	} {
		s, position, reported := restoreCheckpoint(t, value)
		assert.ErrorIs(t, reported, expected)
		assert.Equal(t, Unset, position)
		records := s.AppendCheckpoint(nil, fakeOrigin{}.Partition(), Position{})
		assert.Equal(t, errors.Is(expected, state.ErrUnsupportedVersion), len(records) == 0)
	}
}

func TestPositionCoversOnlyRecordsThatItCanHaveRead(t *testing.T) {
	topicID := [16]byte{1}
	position := Position{TopicID: topicID, Offset: 100, LeaderEpoch: 3, MaxTimestamp: 5000}
	assert.True(t, position.Covers(topicID, 99, 3, 5000))
	assert.False(t, position.Covers([16]byte{2}, 99, 3, 5000), "another topic id")
	assert.False(t, position.Covers(topicID, 100, 3, 5000), "the next offset")
	assert.False(t, position.Covers(topicID, 99, 4, 5000), "a later leader epoch")
	assert.False(t, position.Covers(topicID, 99, 3, 5001), "a later timestamp")
	assert.False(t, Unset.Covers([16]byte{}, 0, UnknownEpoch, -1))
}

type fakeInput struct {
	attachErr error
	attached  map[*PartitionedState]bool
}

func newFakeInput() *fakeInput { return &fakeInput{attached: map[*PartitionedState]bool{}} }

func (f *fakeInput) AttachState(s *PartitionedState) error {
	f.attached[s] = true
	return errors.Join(f.attachErr, s.AddInput(f))
}

func (f *fakeInput) DetachState(_ context.Context, s *PartitionedState) { delete(f.attached, s) }

func TestRegistrationOrderDoesNotMatter(t *testing.T) {
	for _, attachErr := range []error{nil, errors.New("invalid store config")} {
		for _, inputFirst := range []bool{true, false} {
			res, input, s := service.MockResources(), newFakeInput(), new(PartitionedState)
			input.attachErr = attachErr
			var err error
			if inputFirst {
				_, _ = RegisterInput(res, input)
				err = RegisterState(res, s)
			} else {
				_ = RegisterState(res, s)
				_, err = RegisterInput(res, input)
			}
			assert.ErrorIs(t, err, attachErr)
			assert.True(t, input.attached[s])
		}
	}
}

func TestClosedStateIsDetachedAndUnregistered(t *testing.T) {
	res, first, second, s := service.MockResources(), newFakeInput(), newFakeInput(), new(PartitionedState)
	unregister, err := RegisterInput(res, first)
	require.NoError(t, err)
	require.NoError(t, RegisterState(res, s))
	s.Close(t.Context())
	assert.Empty(t, first.attached)
	assert.ErrorIs(t, s.AddInput(first), ErrClosed)

	unregister()
	_, err = RegisterInput(res, second)
	require.NoError(t, err)
	assert.Empty(t, second.attached)
}

func TestStateTopicIsRejectedWithAnotherRedpandaInput(t *testing.T) {
	register := func(description string) {
		service.MustRegisterInput("redpanda", service.NewConfigSpec().Description(description), nil)
	}
	register("Consumes topic data from one or more Kafka brokers.")
	assert.ErrorContains(t, ValidateInputSupport(), "use state.path")
	register(InputDescription)
	assert.NoError(t, ValidateInputSupport())
}
