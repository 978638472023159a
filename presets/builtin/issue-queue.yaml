summary: Turn labelled issues into draft pull requests
objective: Turn labelled issues into draft pull requests
every: 1m
parameters:
  label:
    about: the label of the issues to work on
  max:
    default: 5
    about: how many pull requests may be open at once
  verify:
    default: ""
    about: a command that no change may break, such as the project's tests
  protect:
    default: ".github/, .gitea/, .forgejo/, .loopx/"
    about: patterns of the files whose change needs an approval of its own
  base:
    default: ""
    about: the branch to merge into, if not the default one
  repo:
    default: ""
    about: owner/name, if not that of the remote
steps:
  - uses: issue-queue
    with:
      repo: "{{repo}}"
      label: "{{label}}"
      base: "{{base}}"
      max: "{{max}}"
      verify: "{{verify}}"
      protect: "{{protect}}"
