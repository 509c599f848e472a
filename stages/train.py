"""Train one model, on every fold and with every seed."""

from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.torch_setup import set_up_torch
from engagement.training.model import train_model
from engagement.training.settings import ModelSettings


def main(name: str) -> None:
    set_up_torch()
    preset = read_param("preset", str)
    model = read_param(f"models.{name}", ModelSettings)
    model = model.with_at_most(read_param(f"presets.{preset}.epochs", int | None))
    train_model(name, model, read_param("seeds", list[int]), preset)


if __name__ == "__main__":
    run_stage(main)
