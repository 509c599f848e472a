title: RefEIP against other kinds of attention
models:
  se_resnet_tcn:
    like: refeip
    network: {name: refeip, attention: se, fowd: false, fae: false, temporal: {name: tcn}}
  sa_ga_res_lstm:
    like: refeip
    network:
      name: refeip
      attention: shuffle
      fowd: false
      fae: false
      temporal: {name: lstm, global_attention: true}
  refeip_van:
    like: refeip
    network: {name: refeip, attention: van}
  refeip: {like: refeip}
