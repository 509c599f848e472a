title: RefEIP against video classifiers
models:
  # These four start from random weights; add `pretrained: true` to any but C3D.
  c3d:
    like: refeip
    network: {name: c3d}
  i3d:
    like: refeip
    network: {name: i3d}
  s3d:
    like: refeip
    network: {name: s3d}
  swin_b:
    like: refeip
    network: {name: swin_b}
  resnet_lstm:
    like: refeip
    network: {name: resnet_temporal, temporal: {name: lstm}}
  resnet_tcn:
    like: refeip
    network: {name: resnet_temporal, temporal: {name: tcn}}
  refeip: {like: refeip}
