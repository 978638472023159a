package presets

import (
	"context"
	"fmt"
	"strings"

	"loopx/internal/connector"
	"loopx/internal/engine"
	"loopx/internal/forge/findings"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const exportConnector = "export"

func spreadsheetStep() *stepKind {
	return &stepKind{
		name: "spreadsheet-report", run: (*job).spreadsheetReport,
		options: []option{
			{"export", "", notBlank}, {"values", "", notBlank}, {"decimal", "auto", oneOf("auto", "point", "comma")},
			{"period", "7d", duration}, {"file", "REPORT.draft.md", draftName},
		},
		reads:  "a spreadsheet's CSV export",
		writes: "its values as evidence, the report FILE in the working tree, and a todo for you to review it",
		costs:  "no slot and no request",
	}
}

// spreadsheetReport reads the export through a connector, and drafts the report.
func (j *job) spreadsheetReport(ctx context.Context) error {
	// Defining a connector trusts it, which only a path that the user typed deserves.
	if j.typed["export"] != "" || j.typed != nil && connector.Reads(j.g, exportConnector, j.with["export"]) {
		m := connector.Add{ID: exportConnector, Replace: true, Source: connector.Source{
			File: j.with["export"], Format: connector.CSV, Decimal: strings.TrimPrefix(strings.ToLower(j.with["decimal"]), "auto"),
		}}
		for _, pick := range listed(j.with["values"], ";") {
			name, selector, _ := strings.Cut(pick, "=")
			m.Values = append(m.Values, connector.Pick{Name: strings.TrimSpace(name), Select: strings.TrimSpace(selector)})
		}
		if err := j.apply(ctx, m); err != nil {
			return err
		}
	}
	synced, err := connector.SyncAll(ctx, j.g, []string{exportConnector}, "")
	if err != nil {
		return err
	}
	j.report.add(synced.Summaries, synced.Notes)
	draft, err := engine.Read(j.g, func(tx *kernel.Tx) (string, error) { return connector.Report(tx, span(j.with["period"])), nil })
	if err != nil {
		return err
	}
	if err := j.writeDraft(draft); err != nil {
		return err
	}
	j.record.Fresh, j.record.Found = true, []findings.Finding{{
		Key: "review-report", Mark: extend.Mark(draft), Role: kernel.RoleUser,
		Text: fmt.Sprintf("Review %s. Sending it is yours; save your edits under another name.", j.with["file"]),
	}}
	return nil
}
