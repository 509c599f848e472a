# The first stage writes a fingerprint of each other stage's code, in data/code. So a stage runs
# again when code that it can run has changed, and not otherwise.
vars:
  # The pinned wheel's folder or, in the repository, src. `dvc exp show` fails
  # if a variable has the same name as a dependency.
  - .engagement.json:package_path

stages:
  code:
    cmd: python -m stages.code
    deps:
      - ${package_path}
      - plugins
      - stages/code.py
    params:
      - params.yaml:
    outs:
      - data/code

  # DVC takes the stages in this file's order, and each one's deps in their order. With `report`
  # here and `metrics` as its first dep, each model is scored before the next one's work begins.
  report:
    cmd: python -m stages.report
    deps:
      - metrics
      - results/predictions
      - results/curves
      - results/reasons
      - models
      - data/inputs
      - data/index/labels.csv
      - data/index/folds.csv
      - data/index/traits.csv
      - data/index/ratings.csv
      - data/faces
      - results/face_coverage.csv # not read, but the report's address is then the last line printed
      - data/index/audit.json
      - data/index/dataset.json
      - stages/report.py
      - data/code/report.json
    params:
      - models
    outs:
      - results/report

  demo:
    cmd: python -m stages.demo
    deps:
      - stages/demo.py
      - data/code/demo.json
    params:
      - demo
      - dataset.root
    outs:
      - data/demo

  index:
    cmd: python -m stages.index
    deps:
      - ${dataset.root}
      - stages/index.py
      - data/code/index.json
    params:
      - dataset
      - splits
    outs:
      - data/index/videos.csv
      - data/index/labels.csv
      - data/index/folds.csv
      - data/index/ratings.csv
      - data/index/tables.csv
      - data/index/traits.csv
      - data/index/dataset.json
      - data/index/audit.json
      - data/index/checks

  people:
    cmd: python -m stages.people
    deps:
      - data/index/videos.csv
      - stages/people.py
      - data/code/people.json
    outs:
      - data/people

  sample:
    foreach: ${streams}
    do:
      cmd: python -m stages.sample ${key}
      deps:
        - data/index/videos.csv
        - stages/sample.py
        - data/code/sample.${key}.json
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
        - data/people
        - data/samples/${key}
        - stages/faces.py
        - data/code/faces.${key}.json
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
      - data/index/dataset.json
      - data/faces
      - stages/coverage.py
      - data/code/coverage.json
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
      - data/index/dataset.json
      - stages/augment.py
      - data/code/augment.json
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
        - data/index/tables.csv
        - data/people
        - data/samples/${key}
        - data/faces/${key}
        - data/augment/recipes.json
        - weights
        - stages/features.py
        - data/code/features.${key}.json
        - data/code/copies.${key}.json
      params:
        - preset
        - presets.${preset}.frames
        - presets.${preset}.backbone
        - streams.${key}
        - faces.${item.crop}
      outs:
        - data/features/${key}

  inputs:
    foreach: ${models}
    do:
      cmd: python -m stages.inputs ${key}
      deps:
        - data/features/${item.streams[0]}
        - data/features/${item.streams[-1]}
        # These stand for any streams in between. stages/inputs.py says why.
        - data/code/middle.${key}.json
        - data/index
        - data/people
        - data/augment/recipes.json
        - weights
        - stages/inputs.py
        - data/code/inputs.${key}.json
      params:
        - models.${key}.streams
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
        - weights
        - stages/train.py
        - data/code/train.${key}.json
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
        - data/people
        - data/index/labels.csv
        - data/index/folds.csv
        - data/index/dataset.json
        - stages/evaluate.py
        - data/code/evaluate.${key}.json
      outs:
        - results/predictions/${key}.csv
        - results/confusion/${key}.csv
        - results/reasons/${key}.csv
      metrics:
        - metrics/${key}.json:
            cache: false

plots:
  - results/confusion:
      template: confusion
      x: predicted
      y: actual
  - results/curves:
      x: epoch
      y: [train_loss, validation_loss, validation_accuracy]
