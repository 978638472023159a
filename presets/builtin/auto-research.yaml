summary: Let peers propose, try and measure ideas for improving one metric
objective: Improve {{metric}} by experiments, with results that can be trusted
parameters:
  metric:
    about: the name that the evaluator prints, as in accuracy=0.93
  evaluator:
    about: the command that measures a clean checkout, given LOOPX_SEED and LOOPX_SPLIT
  protect:
    about: the evaluator's files and data, with commas between them
  direction:
    default: maximize
    about: maximize or minimize
  replicates:
    default: 5
    about: how many seeds each commit is measured on
  patience:
    default: 10
    about: how many failures to improve in a row stop the goal
steps:
  - uses: study
    with:
      metric: "{{metric}}"
      direction: "{{direction}}"
      evaluator: "{{evaluator}}"
      protect: "{{protect}}"
      replicates: "{{replicates}}"
      patience: "{{patience}}"
