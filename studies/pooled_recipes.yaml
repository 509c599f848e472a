title: The pooled model on the default streams and on DINOv2, with and without a person baseline
streams:
  face_dino:
    frames: 20
    crop: haar
    margin: 0.1
    size: 168
    backbone: vit_small_patch14_dinov2.lvd142m
    layer: 8
    grid: 3
models:
  pooled: {like: pooled}
  pooled_person: {like: pooled, training: {person_baseline: true}}
  pooled_dino:
    like: pooled
    streams: [face_dino]
    network: {name: pooled, statistics: [mean, std, delta]}
  pooled_dino_person:
    like: pooled
    streams: [face_dino]
    network: {name: pooled, statistics: [mean, std, delta]}
    training: {person_baseline: true}
