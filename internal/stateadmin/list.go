package stateadmin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/render"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

// listModels prints a line for each model. Users' text is quoted, so it cannot control a terminal.
func listModels(ctx context.Context, w io.Writer, store state.Store) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KEY\tNAME\tPARTITION\tROWS\tLAST USED\tINPUTS")
	unreadableCount := 0
	err := state.VisitModels(ctx, store, nil, func(m *state.Model) {
		name := quoteUnprintable(m.Name)
		if m.Inactive {
			name += " (inactive)"
		}
		fmt.Fprintf(table, "%q\t%s\t%s\t", m.Key, name, quoteUnprintable(m.Partition))
		if m.Err != nil {
			unreadableCount++
			fmt.Fprintf(table, "-\t-\t%s\n", quoteUnprintable(m.Err.Error()))
		} else {
			fmt.Fprintf(table, "%d\t%s\t%s\n", m.RowCount, formatTime(m.LastUsed), quoteUnprintable(m.Inputs))
		}
	})
	if err == nil {
		err = table.Flush()
	}
	if err == nil && unreadableCount > 0 {
		err = fmt.Errorf("records that cannot be read: %d", unreadableCount)
	}
	return err
}

func formatTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func quoteUnprintable(text string) string {
	if text == "" {
		return "-"
	}
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// modelSummary is the JSON form of a state.Model.
type modelSummary struct {
	Key       string          `json:"key"`
	Name      string          `json:"name"`
	Partition string          `json:"partition,omitempty"`
	Inactive  bool            `json:"inactive,omitempty"`
	Inputs    string          `json:"inputs,omitempty"`
	LastUsed  string          `json:"last_used,omitempty"`
	N         int             `json:"n"`
	Detail    json.RawMessage `json:"detail,omitempty"`
	Error     string          `json:"error,omitempty"`
}

func summarizeModel(m *state.Model) modelSummary {
	summary := modelSummary{Key: m.Key, Name: m.Name, Partition: m.Partition, Inactive: m.Inactive, Inputs: m.Inputs, N: m.RowCount}
	if m.Err != nil {
		summary.Error = m.Err.Error()
		return summary
	}
	summary.LastUsed = formatTime(m.LastUsed)
	if detail := m.Explain(); detail != nil {
		summary.Detail = render.AppendDetail(nil, detail)
	}
	return summary
}

// showModels prints each model of one key as JSON.
func showModels(ctx context.Context, w io.Writer, store state.Store, key string) error {
	var summaries []modelSummary
	if err := state.VisitModels(ctx, store, &key, func(m *state.Model) { summaries = append(summaries, summarizeModel(m)) }); err != nil {
		return err
	}
	if len(summaries) == 0 {
		return fmt.Errorf("the store has no key %q", key)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	for _, summary := range summaries {
		if err := encoder.Encode(summary); err != nil {
			return err
		}
	}
	return nil
}
