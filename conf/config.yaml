# An algo preset chooses the first four roles, and an env preset the task and its schedule.
defaults:
  - _self_
  - genome: null
  - variation: null
  - selection: null
  - archive: none
  - schedule: none
  - algo: neat
  - env: cartpole
