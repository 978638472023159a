summary: Turn a spreadsheet export into a weekly report draft
objective: Weekly report
every: "{{every}}"
parameters:
  export:
    about: the CSV file, from the top of the working tree
  values:
    about: what to take from it, as in "revenue=sum(Amount); orders=count(Order)"
  decimal:
    default: auto
    about: point or comma, where the numbers do not show it
  every:
    default: 7d
    about: how often to draft it, and how far back to compare
  file:
    default: REPORT.draft.md
    about: the Markdown file to write
steps:
  - uses: spreadsheet-report
    with:
      export: "{{export}}"
      values: "{{values}}"
      decimal: "{{decimal}}"
      period: "{{every}}"
      file: "{{file}}"
