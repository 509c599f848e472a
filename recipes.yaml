# Models that `engagement init --models` and `engagement add` offer, besides those in params.yaml.

# Every packaged model, the cheapest first. They are put into params.yaml in this order.
order: [behaviour, pooled_dino, pooled, vibed_lstm, vibed_transformer, refeip]

streams:
  behaviour:
    frames: 32
    crop: mtcnn
    encoder: behaviour
  face_dino:
    frames: 20
    crop: haar
    margin: 0.1
    size: 168
    backbone: vit_small_patch14_dinov2.lvd142m
    layer: 8
    grid: 3

models:
  behaviour:
    streams: [behaviour]
    network:
      name: behaviour
    training:
      penalties: [0.1, 0.03, 0.01]
      select_by: auc
      class_weights: true
      augmented: false
      refit: true
  pooled_dino:
    streams: [face_dino]
    network:
      name: pooled
      statistics: [mean, std, delta]
    training:
      refit: true
