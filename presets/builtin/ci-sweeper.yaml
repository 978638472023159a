summary: Make a todo of a red default branch
objective: Keep CI green
every: "{{every}}"
parameters:
  repo:
    default: ""
    about: owner/name, if not that of the remote
  every:
    default: 15m
    about: how often to look
  branch:
    default: ""
    about: the branch, if not the default one
steps:
  - uses: branch-ci
    with:
      repo: "{{repo}}"
      branch: "{{branch}}"
