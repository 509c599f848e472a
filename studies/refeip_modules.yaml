title: RefEIP's modules, added one at a time
models:
  # Without FOWD, ModernTCN sees 512 variables rather than 121, and the model is 3.4 times larger.
  refeip_no_modules:
    like: refeip
    network: {name: refeip, attention: none, fowd: false, fae: false}
  refeip_lka:
    like: refeip
    network: {name: refeip, fowd: false, fae: false}
  refeip_lka_fowd:
    like: refeip
    network: {name: refeip, fae: false}
  refeip: {like: refeip}
