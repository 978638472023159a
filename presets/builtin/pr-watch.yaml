summary: Watch your open pull requests through CI and review
objective: See the open pull requests through CI and review
every: "{{every}}"
parameters:
  repo:
    default: ""
    about: owner/name, if not that of the remote
  every:
    default: 10m
    about: how often to look for new ones
  author:
    default: ""
    about: a login, or * for all; otherwise yours, and those from this clone's branches
steps:
  - uses: pull-requests
    with:
      repo: "{{repo}}"
      author: "{{author}}"
