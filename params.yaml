# docs/params.md explains every key.

# `demo` keeps the first run short. Real data needs `paper`, or `fast`.
preset: demo
presets:
  demo: {frames: 16, epochs: 3, copies: 6, backbone: null}
  paper: {frames: null, epochs: null, copies: null, backbone: null}
  fast: {frames: 30, epochs: null, copies: null, backbone: tf_efficientnetv2_b0.in1k}

demo:
  seed: 0

dataset:
  root: data/demo # for your own videos: data/raw, a link to their folder
  format: auto
  target: engagement
  subset: null # a number of people, for a quick first run

splits:
  folds: 1 # 3 or more: cross-validation by subject
  seed: 0
  shuffle: true

faces:
  none: null
  haar:
    scale_factor: 1.1
    min_neighbours: 5
  mtcnn:
    output_threshold: 0.8

augment:
  classes: null # null: those that are rare in training
  kinds: [noise, translate, brightness, blur, flip, elastic]
  seed: 0

streams:
  scene:
    frames: 60
    crop: none
    size: 224
    backbone: tf_efficientnetv2_s.in21k_ft_in1k
  face:
    frames: 60
    crop: haar
    size: 224
    backbone: tf_efficientnetv2_s.in21k_ft_in1k
  face_crops:
    frames: 16
    crop: mtcnn
    size: 112
    backbone: null # pixels, for a model that trains its own backbone

seeds: [0]

# Models are trained and scored in this order, so put the cheap ones first.
models:
  pooled:
    streams: [scene, face]
    network:
      name: pooled
      statistics: [mean, std]
    training:
      select_by: loss
      refit: true
      person_baseline: false
  vibed_lstm:
    streams: [scene, face]
    network:
      name: vibed
      temporal: {name: lstm, hidden: 1024}
    training:
      optimizer: adamw
      learning_rate: 0.001
      weight_decay: 0.01
      batch_size: 32
      epochs: 40
      select_by: accuracy
  vibed_transformer:
    streams: [scene, face]
    network:
      name: vibed
      temporal: {name: transformer, width: 1024}
    training:
      optimizer: adamw
      learning_rate: 0.001
      weight_decay: 0.01
      batch_size: 32
      epochs: 40
      select_by: accuracy
  refeip:
    streams: [face_crops]
    network:
      name: refeip
      attention: lka
      fowd: true
      fae: true
      temporal: {name: modern_tcn}
    training:
      optimizer: sgd
      learning_rate: 0.0001
      weight_decay: 0.0001
      batch_size: 8
      epochs: 100
      patience: 10
      select_by: loss
      augmented: false
      refit: false # true: the paper's protocol, which trains again on train plus validation
