"""Where each stage's outputs lie. A test holds these to dvc.yaml."""

from pathlib import Path

CODE = Path("data/code")
DEMO = Path("data/demo")

VIDEOS = Path("data/index/videos.csv")
LABELS = Path("data/index/labels.csv")
FOLDS = Path("data/index/folds.csv")
RATINGS = Path("data/index/ratings.csv")
TABLES = Path("data/index/tables.csv")
TRAITS = Path("data/index/traits.csv")
DATASET = Path("data/index/dataset.json")
AUDIT = Path("data/index/audit.json")
CHECKS = Path("data/index/checks")
PEOPLE = Path("data/people")
RECIPES = Path("data/augment/recipes.json")

# One folder inside each of these for every stream.
SAMPLES = Path("data/samples")
FACES = Path("data/faces")
FEATURES = Path("data/features")

# One entry inside each of these for every model.
INPUTS = Path("data/inputs")
MODELS = Path("models")
METRICS = Path("metrics")
VALIDATION = Path("results/validation")
CURVES = Path("results/curves")
PREDICTIONS = Path("results/predictions")
REASONS = Path("results/reasons")
CONFUSION = Path("results/confusion")

COVERAGE = Path("results/face_coverage.csv")
REPORT = Path("results/report")

# Written by commands, and kept from DVC.
PICTURES = Path("results/pictures")
STUDIES = Path("results/studies")
