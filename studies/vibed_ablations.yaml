title: ViBED-Net's two variants, with one stream or without augmentation
models:
  vibed_lstm: {like: vibed_lstm}
  vibed_lstm_scene_only: {like: vibed_lstm, streams: [scene]}
  vibed_lstm_face_only: {like: vibed_lstm, streams: [face]}
  vibed_lstm_unaugmented: {like: vibed_lstm, training: {augmented: false}}
  vibed_transformer: {like: vibed_transformer}
  vibed_transformer_scene_only: {like: vibed_transformer, streams: [scene]}
  vibed_transformer_face_only: {like: vibed_transformer, streams: [face]}
  vibed_transformer_unaugmented: {like: vibed_transformer, training: {augmented: false}}
