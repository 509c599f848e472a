title: Every temporal network on ViBED-Net's cached features
models:
  vibed_mean:
    like: vibed_lstm
    network: {name: vibed, temporal: {name: mean}}
  vibed_lstm: {like: vibed_lstm}
  vibed_lstm_global_attention:
    like: vibed_lstm
    network: {name: vibed, temporal: {name: lstm, global_attention: true}}
  vibed_transformer: {like: vibed_transformer}
  vibed_transformer_class_token:
    like: vibed_transformer
    network: {name: vibed, temporal: {name: transformer, class_token: true}}
  vibed_tcn:
    like: vibed_lstm
    network: {name: vibed, temporal: {name: tcn}}
  vibed_ckcnn:
    like: vibed_lstm
    network: {name: vibed, temporal: {name: ckcnn}}
  # The last two keep a vector for each variable, so each frame is first narrowed to 32.
  vibed_patchtst:
    like: vibed_lstm
    network: {name: vibed, temporal: {name: patchtst, projection: 32}}
  vibed_modern_tcn:
    like: vibed_lstm
    network: {name: vibed, temporal: {name: modern_tcn, projection: 32, width: 8}}
