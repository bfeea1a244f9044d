"""Runs one stock Monty experiment, in Monty's environment, and prints the CPU time that it took after start-up.

python -m benchmarks.monty_run experiment=NAME [overrides]
"""

import json
import sys
import time

from tbp.monty.frameworks.run_env import setup_env

if __name__ == "__main__":
    setup_env()
    from hydra import compose, initialize_config_module
    from tbp.monty.frameworks.run import output_dir_from_run_name
    from tbp.monty.hydra import instantiate_experiment

    with initialize_config_module("tbp.monty.conf", version_base=None):
        config = compose("experiment", sys.argv[1:])
    config.experiment.config.logging.output_dir = str(output_dir_from_run_name(config))
    with instantiate_experiment(config.experiment) as experiment:
        began = time.process_time()
        experiment.run()
        seconds = time.process_time() - began
    print(json.dumps({"seconds": seconds, "steps": experiment.total_train_steps + experiment.total_eval_steps}))
