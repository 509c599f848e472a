title: RefEIP on face crops and on whole frames
streams:
  scene_crops: {frames: 16, crop: none, size: 112, backbone: null}
models:
  refeip_whole_frames: {like: refeip, streams: [scene_crops]}
  refeip: {like: refeip}
