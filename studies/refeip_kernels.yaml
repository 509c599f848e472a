title: The size of FOWD's kernel, on the bare 7×7 map and in the full model
models:
  kernel_sweep_1:
    like: refeip
    network: {name: kernel_sweep, kernel: 1}
  kernel_sweep_2:
    like: refeip
    network: {name: kernel_sweep, kernel: 2}
  kernel_sweep_3:
    like: refeip
    network: {name: kernel_sweep, kernel: 3}
  kernel_sweep_4:
    like: refeip
    network: {name: kernel_sweep, kernel: 4}
  kernel_sweep_5:
    like: refeip
    network: {name: kernel_sweep, kernel: 5}
  kernel_sweep_6:
    like: refeip
    network: {name: kernel_sweep, kernel: 6}
  kernel_sweep_7:
    like: refeip
    network: {name: kernel_sweep, kernel: 7}
  refeip_kernel_8:
    like: refeip
    network: {name: refeip, fowd_kernel: 8}
  refeip_kernel_16:
    like: refeip
    network: {name: refeip, fowd_kernel: 16}
  refeip_kernel_24:
    like: refeip
    network: {name: refeip, fowd_kernel: 24}
  refeip: {like: refeip}  # kernel 32
  refeip_kernel_40:
    like: refeip
    network: {name: refeip, fowd_kernel: 40}
  refeip_kernel_48:
    like: refeip
    network: {name: refeip, fowd_kernel: 48}
