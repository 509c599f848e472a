"""The bodies of the stages in dvc.yaml. Each takes the params, and its stream or model."""
