summary: Sort open dependency updates into those to mend and those to merge
objective: Keep the dependency updates moving
every: "{{every}}"
parameters:
  repo:
    default: ""
    about: owner/name, if not that of the remote
  every:
    default: 6h
    about: how often to look
  authors:
    default: dependabot[bot], renovate[bot]
    about: the logins that open updates
  label:
    default: dependencies
    about: a label that also marks an update
steps:
  - uses: dependency-updates
    with:
      repo: "{{repo}}"
      authors: "{{authors}}"
      label: "{{label}}"
