"""`engagement plan`: what `dvc repro` would compute, and what that costs on this machine."""
