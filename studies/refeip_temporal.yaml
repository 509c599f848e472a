title: RefEIP with each temporal network
models:
  refeip_lstm:
    like: refeip
    network: {name: refeip, temporal: {name: lstm}}
  refeip_tcn:
    like: refeip
    network: {name: refeip, temporal: {name: tcn}}
  refeip_ckcnn:
    like: refeip
    network: {name: refeip, temporal: {name: ckcnn}}
  refeip_patchtst:
    like: refeip
    network: {name: refeip, temporal: {name: patchtst}}
  refeip: {like: refeip}  # ModernTCN
