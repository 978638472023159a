summary: Draft the notes of the next release, and propose its version
objective: Draft the notes of the next release in {{file}}
parameters:
  file:
    default: CHANGELOG.draft.md
    about: the Markdown file to write
  github:
    default: auto
    about: auto reads merged pull requests where a remote is on GitHub; off uses git alone
steps:
  - uses: changelog
    with:
      file: "{{file}}"
      github: "{{github}}"
