summary: List new and stale issues and pull requests, as a digest and as todos
objective: Keep the issues and pull requests triaged
every: "{{every}}"
parameters:
  repo:
    default: ""
    about: owner/name, if not that of the remote
  every:
    default: 1d
    about: how often to look
  new_within:
    default: 7d
    about: the age up to which an item is new
  stale_after:
    default: 30d
    about: the silence after which an item is stale
  max_todos:
    default: 10
    about: how many todos may be unfinished at once; 0 for the digest alone
  file:
    default: TRIAGE.draft.md
    about: the Markdown file of the digest
steps:
  - uses: triage
    with:
      repo: "{{repo}}"
      new_within: "{{new_within}}"
      stale_after: "{{stale_after}}"
      max_todos: "{{max_todos}}"
      file: "{{file}}"
