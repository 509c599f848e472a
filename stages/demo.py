"""Render a small synthetic dataset in DAiSEE's layout."""

from engagement.datasets.demo import render_demo
from engagement.datasets.demo_settings import DemoSettings
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.files import replace_folder


def main() -> None:
    with replace_folder(paths.DEMO) as folder:
        render_demo(folder, read_param("demo", DemoSettings))


if __name__ == "__main__":
    run_stage(main)
