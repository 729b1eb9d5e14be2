package literal

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumberGrammarMatchesEncodingJSON(t *testing.T) {
	const alphabet = "0019-+.eE"
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := make([]byte, random.IntN(7))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		require.Equal(t, json.Valid(text), IsJSONNumber(string(text)), "%q", text)
	}
}
