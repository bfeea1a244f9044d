# @package experiment.config.environment

# Laid over any of Monty's MuJoCo environments, this keeps its agents, sensors and data path, and never imports MuJoCo.
env_init_func: ${monty.class:worldstep.monty.Simulator}
env_init_args:
  _target_: worldstep.monty.simulator_arguments
  _recursive_: false
