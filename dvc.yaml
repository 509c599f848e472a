# Each stage lists the code and the params that it uses, and a test holds it to that.
# docs/architecture.md explains the stages.
stages:
  demo:
    cmd: python -m stages.demo
    deps:
      - stages/demo.py
      - src/engagement/datasets/demo.py
      - src/engagement/datasets/demo_settings.py
    params:
      - demo
    outs:
      - data/demo

  index:
    cmd: python -m stages.index
    deps:
      - ${dataset.root}
      - stages/index.py
      - src/engagement/datasets/audit.py
      - src/engagement/datasets/checks.py
      - src/engagement/datasets/clips.py
      - src/engagement/datasets/columns.py
      - src/engagement/datasets/daisee.py
      - src/engagement/datasets/folders.py
      - src/engagement/datasets/folds.py
      - src/engagement/datasets/index.py
      - src/engagement/datasets/labels.py
      - src/engagement/datasets/listing.py
      - src/engagement/datasets/names.py
      - src/engagement/datasets/settings.py
      - src/engagement/datasets/sheets.py
      - src/engagement/datasets/splits.py
      - src/engagement/datasets/table.py
      - src/engagement/datasets/tree.py
      - src/engagement/storage/dataset.py
      - src/engagement/storage/incremental.py
      - src/engagement/storage/store.py
      - src/engagement/storage/tables.py
      - src/engagement/video
    params:
      - dataset
      - splits
    outs:
      - data/index/videos.csv
      - data/index/labels.csv
      - data/index/folds.csv
      - data/index/dataset.json
      - data/index/audit.json
      - data/index/checks

  sample:
    foreach: ${streams}
    do:
      cmd: python -m stages.sample ${key}
      deps:
        - data/index/videos.csv
        - stages/sample.py
        - src/engagement/storage
        - src/engagement/video
      params:
        - preset
        - presets.${preset}.frames
        - streams.${key}.frames
      outs:
        - data/samples/${key}

  faces:
    foreach: ${streams}
    do:
      cmd: python -m stages.faces ${key}
      deps:
        - data/index/videos.csv
        - data/samples/${key}
        - stages/faces.py
        - src/engagement/faces
        - src/engagement/storage
        - src/engagement/video/decoding
      params:
        - streams.${key}.crop
        - faces.${item.crop}
      outs:
        - data/faces/${key}

  coverage:
    cmd: python -m stages.coverage
    deps:
      - data/index/labels.csv
      - data/index/folds.csv
      - data/faces
      - stages/coverage.py
      - src/engagement/evaluation/coverage.py
      - src/engagement/storage/dataset.py
      - src/engagement/storage/store.py
      - src/engagement/storage/tables.py
    params:
      - streams
    outs:
      - results/face_coverage.csv

  augment:
    cmd: python -m stages.augment
    deps:
      - data/index/videos.csv
      - data/index/labels.csv
      - data/index/folds.csv
      - stages/augment.py
      - src/engagement/augmentation/drawing.py
      - src/engagement/augmentation/recipe.py
      - src/engagement/augmentation/settings.py
      - src/engagement/storage/dataset.py
      - src/engagement/storage/tables.py
    params:
      - preset
      - presets.${preset}.copies
      - augment
    outs:
      - data/augment/recipes.json

  features:
    foreach: ${streams}
    do:
      cmd: python -m stages.features ${key}
      deps:
        - data/index/videos.csv
        - data/samples/${key}
        - data/faces/${key}
        - data/augment/recipes.json
        - weights
        - stages/features.py
        - src/engagement/augmentation/effects.py
        - src/engagement/augmentation/recipe.py
        - src/engagement/augmentation/stored.py
        - src/engagement/features/backbone.py
        - src/engagement/features/encoder.py
        - src/engagement/features/extraction.py
        - src/engagement/features/feeder.py
        - src/engagement/features/jobs.py
        - src/engagement/features/onnx_runner.py
        - src/engagement/features/pixels.py
        - src/engagement/features/settings.py
        - src/engagement/features/torch_runner.py
        - src/engagement/storage
        - src/engagement/video/decoding
      params:
        - preset
        - presets.${preset}.backbone
        - streams.${key}
      outs:
        - data/features/${key}

  inputs:
    foreach: ${models}
    do:
      cmd: python -m stages.inputs ${key}
      deps:
        - data/features
        - weights
        - stages/inputs.py
        - src/engagement/models/settings.py
        - src/engagement/models/temporal/settings.py
        - src/engagement/storage/store.py
      params:
        - models.${key}.streams
        - models.${key}.network
      outs:
        - data/inputs/${key}.json

  train:
    foreach: ${models}
    do:
      cmd: python -m stages.train ${key}
      deps:
        - data/inputs/${key}.json
        - data/index/videos.csv
        - data/index/labels.csv
        - data/index/folds.csv
        - data/index/dataset.json
        - data/augment/recipes.json
        - stages/train.py
        - src/engagement/augmentation/effects.py
        - src/engagement/augmentation/recipe.py
        - src/engagement/augmentation/stored.py
        - src/engagement/features/jobs.py
        - src/engagement/features/pixels.py
        - src/engagement/features/settings.py
        - src/engagement/models
        - src/engagement/storage
        - src/engagement/training/checkpoints.py
        - src/engagement/training/examples.py
        - src/engagement/training/fitting.py
        - src/engagement/training/folds.py
        - src/engagement/training/linear.py
        - src/engagement/training/loop.py
        - src/engagement/training/model.py
        - src/engagement/training/objective.py
        - src/engagement/training/predictions.py
        - src/engagement/training/saved.py
        - src/engagement/training/scores.py
        - src/engagement/training/scoring.py
        - src/engagement/training/settings.py
        - src/engagement/training/sources.py
        - src/engagement/video/decoding
      params:
        - preset
        - presets.${preset}.epochs
        - seeds
        - models.${key}
      outs:
        - models/${key}
        - results/validation/${key}.csv
        - results/curves/${key}.csv

  evaluate:
    foreach: ${models}
    do:
      cmd: python -m stages.evaluate ${key}
      deps:
        - models/${key}
        - results/validation/${key}.csv
        - data/inputs/${key}.json
        - data/index/labels.csv
        - data/index/folds.csv
        - data/index/dataset.json
        - stages/evaluate.py
        - src/engagement/augmentation/effects.py
        - src/engagement/augmentation/recipe.py
        - src/engagement/augmentation/stored.py
        - src/engagement/evaluation/metrics.py
        - src/engagement/evaluation/testing.py
        - src/engagement/features/jobs.py
        - src/engagement/features/pixels.py
        - src/engagement/features/settings.py
        - src/engagement/models
        - src/engagement/storage
        - src/engagement/training/examples.py
        - src/engagement/training/folds.py
        - src/engagement/training/loading.py
        - src/engagement/training/predictions.py
        - src/engagement/training/saved.py
        - src/engagement/training/scores.py
        - src/engagement/training/scoring.py
        - src/engagement/training/sources.py
        - src/engagement/video/decoding
      outs:
        - results/predictions/${key}.csv
        - results/confusion/${key}.csv
      metrics:
        - metrics/${key}.json:
            cache: false

  report:
    cmd: python -m stages.report
    deps:
      - metrics
      - results/predictions
      - results/curves
      - results/face_coverage.csv
      - data/index/audit.json
      - data/index/dataset.json
      - stages/report.py
      - src/engagement/datasets/audit.py
      - src/engagement/datasets/listing.py
      - src/engagement/datasets/names.py
      - src/engagement/datasets/settings.py
      - src/engagement/evaluation/comparison.py
      - src/engagement/evaluation/metrics.py
      - src/engagement/reporting
      - src/engagement/storage/dataset.py
      - src/engagement/storage/tables.py
      - src/engagement/training/scores.py
    params:
      - models
    outs:
      - results/report

plots:
  - results/confusion:
      template: confusion
      x: predicted
      y: actual
  - results/curves:
      x: epoch
      y: [train_loss, validation_loss, validation_accuracy]
